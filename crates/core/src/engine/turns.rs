//! Who goes next: tenants get equal shares of the work, and a tenant's lanes take turns in its share.

use std::collections::VecDeque;

/// Callers with the same number share one share of the device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TenantId(pub usize);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct LaneId(pub u64);

/// Items that wait, each with its cost.
pub struct Turns<T> {
    /// Only those with work. Of two that have spent the same, the earlier goes first.
    tenants: Vec<Backlog<T>>,
}

struct Backlog<T> {
    tenant: TenantId,
    spent: u64,
    /// Only those with work, in the order of their turns.
    lanes: VecDeque<(LaneId, VecDeque<(usize, T)>)>,
}

impl<T> Default for Turns<T> {
    fn default() -> Self {
        Self { tenants: Vec::new() }
    }
}

impl<T> Turns<T> {
    pub fn is_empty(&self) -> bool {
        self.tenants.is_empty()
    }

    pub fn len(&self) -> usize {
        self.tenants.iter().flat_map(|backlog| &backlog.lanes).map(|(_, items)| items.len()).sum()
    }

    pub fn push(&mut self, tenant: TenantId, lane: LaneId, cost: usize, item: T) {
        let at = self.tenants.iter().position(|backlog| backlog.tenant == tenant);
        let at = at.unwrap_or_else(|| {
            // A tenant that was away starts level with the others: it has no credit and no debt.
            let spent = self.next().map_or(0, |next| self.tenants[next].spent);
            self.tenants.push(Backlog { tenant, spent, lanes: VecDeque::new() });
            self.tenants.len() - 1
        });
        let lanes = &mut self.tenants[at].lanes;
        match lanes.iter_mut().rfind(|(id, _)| *id == lane) {
            Some((_, items)) => items.push_back((cost, item)),
            None => lanes.push_back((lane, [(cost, item)].into())),
        }
    }

    /// The item whose turn it is, unless it costs more than `most`.
    pub fn pop(&mut self, most: usize) -> Option<T> {
        let at = self.next()?;
        let Backlog { spent, lanes, .. } = &mut self.tenants[at];
        let (lane, mut items) = lanes.pop_front_if(|(_, items)| items[0].0 <= most)?;
        let (cost, item) = items.pop_front()?;
        *spent += cost as u64;
        if !items.is_empty() {
            lanes.push_back((lane, items));
        } else if lanes.is_empty() {
            self.tenants.remove(at);
        }
        Some(item)
    }

    pub fn cancel(&mut self, lane: LaneId) {
        self.tenants.retain_mut(|Backlog { lanes, .. }| {
            lanes.retain(|(id, _)| *id != lane);
            !lanes.is_empty()
        });
    }

    fn next(&self) -> Option<usize> {
        (0..self.tenants.len()).min_by_key(|&at| self.tenants[at].spent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn take(turns: &mut Turns<char>, count: usize) -> String {
        (0..count).filter_map(|_| turns.pop(usize::MAX)).collect()
    }

    #[test]
    fn shares_count_cost_and_neither_lanes_nor_items() {
        let mut turns = Turns::default();
        (0..200).for_each(|lane| turns.push(TenantId(0), LaneId(lane), 30, 'F'));
        (0..6).for_each(|_| turns.push(TenantId(1), LaneId(200), 10, 'q'));
        assert_eq!(take(&mut turns, 10), "FqqqFqqqFF");
        assert_eq!(turns.len(), 196);
    }

    #[test]
    fn time_away_earns_no_credit() {
        let mut turns = Turns::default();
        (0..100).for_each(|_| turns.push(TenantId(0), LaneId(0), 10, 'a'));
        take(&mut turns, 50);
        (0..100).for_each(|_| turns.push(TenantId(1), LaneId(1), 10, 'b'));
        assert_eq!(take(&mut turns, 6), "ababab");
    }
}
