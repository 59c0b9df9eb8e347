//! The embedding lookup, and its tables' gradients.

use super::memory::{Tensor, with_scratch};
use super::{Cpu, Slot, math, norm};
use crate::{Embeddings, Lookup};

impl Cpu {
    pub(super) fn look_up(
        &self,
        slot: &Slot,
        tables: &Embeddings<Cpu>,
        sums: Option<&mut Tensor>,
        out: &mut Tensor,
    ) {
        let (rows, hidden) = (slot.ids.len(), out.columns);
        let entry = |id: u32| id as usize * hidden..(id as usize + 1) * hidden;
        let positions = &tables.positions[tables.first_position * hidden..];
        let add_up = |row: usize, sum: &mut [f32]| {
            sum.copy_from_slice(&tables.words[entry(slot.ids[row])]);
            math::add(&positions[entry(slot.positions[row])], sum);
            if let Some(segments) = tables.segments {
                math::add(&segments[entry(slot.segments[row])], sum);
            }
        };
        if let Some(sums) = sums {
            self.each_row(rows, sums, add_up);
        }
        self.each_row(rows, out, |row, out| {
            with_scratch([hidden], |[sum]| {
                add_up(row, sum);
                norm::normalize(sum, &tables.norm, out);
            });
        });
    }
}

/// On one thread, in token order: tokens share entries, and this is one addition an element.
pub fn add_table_gradient(slot: &Slot, lookup: Lookup, gradient: &Tensor, table: &mut [f32]) {
    let (ids, first) = match lookup {
        Lookup::Word => (&slot.ids, 0),
        Lookup::Position { first } => (&slot.positions, first),
        Lookup::Segment => (&slot.segments, 0),
    };
    let hidden = gradient.columns;
    for (row, &id) in ids.iter().enumerate() {
        math::add(gradient.row(row), &mut table[(first + id as usize) * hidden..][..hidden]);
    }
}
