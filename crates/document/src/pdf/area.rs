//! Rectangles on a page, in points from its top left corner.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Area {
    pub left: f32,
    pub top: f32,
    pub right: f32,
    pub bottom: f32,
}

impl Area {
    /// The smallest area that holds them all.
    pub fn around(areas: impl IntoIterator<Item = Self>) -> Self {
        areas.into_iter().reduce(Self::union).unwrap_or_default()
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            left: self.left.min(other.left),
            top: self.top.min(other.top),
            right: self.right.max(other.right),
            bottom: self.bottom.max(other.bottom),
        }
    }

    pub fn width(self) -> f32 {
        self.right - self.left
    }

    pub fn height(self) -> f32 {
        self.bottom - self.top
    }

    pub fn center(self) -> f32 {
        (self.left + self.right) / 2.0
    }

    pub fn middle(self) -> f32 {
        (self.top + self.bottom) / 2.0
    }

    /// How much of the page's width both cover; the gap between them if negative.
    pub fn shared_width(self, other: Self) -> f32 {
        self.right.min(other.right) - self.left.max(other.left)
    }

    /// Whether they are set flush left, flush right or centred on each other.
    pub fn is_aligned_with(self, other: Self, tolerance: f32) -> bool {
        [self.left - other.left, self.right - other.right, self.center() - other.center()]
            .iter()
            .any(|offset| offset.abs() <= tolerance)
    }
}

/// Groups items between the clear lanes that run down through them all, from the left.
pub fn columns<T>(items: Vec<T>, area: impl Fn(&T) -> Area) -> Vec<Vec<T>> {
    runs(items, |item| (area(item).left, area(item).right))
}

/// Groups items between the clear lanes that run across them all, from the top.
pub fn strips<T>(items: Vec<T>, area: impl Fn(&T) -> Area) -> Vec<Vec<T>> {
    runs(items, |item| (area(item).top, area(item).bottom))
}

fn runs<T>(mut items: Vec<T>, extent: impl Fn(&T) -> (f32, f32)) -> Vec<Vec<T>> {
    items.sort_by(|a, b| extent(a).0.total_cmp(&extent(b).0));
    let (mut runs, mut reach) = (Vec::<Vec<T>>::new(), f32::MIN);
    for item in items {
        let (start, end) = extent(&item);
        match runs.last_mut() {
            Some(run) if start < reach => run.push(item),
            _ => runs.push(vec![item]),
        }
        reach = reach.max(end);
    }
    runs
}
