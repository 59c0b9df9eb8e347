//! Who goes next: start-time fair queueing between tenants, and round robin over a tenant's lanes.

use std::collections::VecDeque;

/// Callers with the same number share one share of the device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TenantId(pub usize);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct LaneId(pub u64);

/// Items that wait, each with its cost.
pub struct FairQueue<T> {
    /// Only those with work. Of two that have spent the same, the earlier goes first.
    tenants: Vec<Backlog<T>>,
}

struct Backlog<T> {
    tenant: TenantId,
    spent: u64,
    /// Only those with work, the next first.
    lanes: VecDeque<(LaneId, VecDeque<(usize, T)>)>,
}

impl<T> Default for FairQueue<T> {
    fn default() -> Self {
        Self { tenants: Vec::new() }
    }
}

impl<T> FairQueue<T> {
    pub fn is_empty(&self) -> bool {
        self.tenants.is_empty()
    }

    pub fn len(&self) -> usize {
        self.tenants.iter().flat_map(|backlog| &backlog.lanes).map(|(_, items)| items.len()).sum()
    }

    /// A lane's items with their costs, for the caller to add at least one.
    pub fn lane(&mut self, tenant: TenantId, lane: LaneId) -> &mut VecDeque<(usize, T)> {
        let at = self.tenants.iter().position(|backlog| backlog.tenant == tenant);
        let at = at.unwrap_or_else(|| {
            // A tenant that was away starts level with the others: it has no credit and no debt.
            let spent = self.next().map_or(0, |next| self.tenants[next].spent);
            self.tenants.push(Backlog { tenant, spent, lanes: VecDeque::new() });
            self.tenants.len() - 1
        });
        let lanes = &mut self.tenants[at].lanes;
        let at = lanes.iter().rposition(|(id, _)| *id == lane).unwrap_or_else(|| {
            lanes.push_back((lane, VecDeque::new()));
            lanes.len() - 1
        });
        &mut lanes[at].1
    }

    /// The next item, if it fits. No other passes it, or a large one might wait for ever.
    pub fn pop_if(&mut self, fits: impl FnOnce(&T) -> bool) -> Option<T> {
        let at = self.next()?;
        let Backlog { spent, lanes, .. } = &mut self.tenants[at];
        let (lane, mut items) = lanes.pop_front_if(|(_, items)| fits(&items[0].1))?;
        let (cost, item) = items.pop_front()?;
        *spent += cost as u64;
        if !items.is_empty() {
            lanes.push_back((lane, items));
        } else if lanes.is_empty() {
            self.tenants.remove(at);
        }
        Some(item)
    }

    /// Takes out a lane's items.
    pub fn cancel(&mut self, tenant: TenantId, lane: LaneId) -> Option<VecDeque<(usize, T)>> {
        let at = self.tenants.iter().position(|backlog| backlog.tenant == tenant)?;
        let lanes = &mut self.tenants[at].lanes;
        let (_, items) = lanes.remove(lanes.iter().position(|(id, _)| *id == lane)?)?;
        if lanes.is_empty() {
            self.tenants.remove(at);
        }
        Some(items)
    }

    fn next(&self) -> Option<usize> {
        (0..self.tenants.len()).min_by_key(|&at| self.tenants[at].spent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn take(queue: &mut FairQueue<char>, count: usize) -> String {
        (0..count).filter_map(|_| queue.pop_if(|_| true)).collect()
    }

    #[test]
    fn shares_count_cost_and_neither_lanes_nor_items() {
        let mut queue = FairQueue::default();
        (0..200).for_each(|lane| queue.lane(TenantId(0), LaneId(lane)).push_back((30, 'F')));
        queue.lane(TenantId(1), LaneId(200)).extend([(10, 'q'); 6]);
        assert_eq!(take(&mut queue, 10), "FqqqFqqqFF");
        assert_eq!(queue.len(), 196);
    }

    #[test]
    fn time_away_earns_no_credit() {
        let mut queue = FairQueue::default();
        queue.lane(TenantId(0), LaneId(0)).extend([(10, 'a'); 100]);
        take(&mut queue, 50);
        queue.lane(TenantId(1), LaneId(1)).extend([(10, 'b'); 100]);
        assert_eq!(take(&mut queue, 6), "ababab");
    }
}
