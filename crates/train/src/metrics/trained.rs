//! The labels that a model has learned. Thresholds are fitted to these alone, since each label is
//! drawn toward the others, and an untrained one's scores mean nothing.

use goalsum_core::model::Manifest;

/// For each column, whether its label is trained.
pub struct TrainedColumns(Vec<bool>);

impl TrainedColumns {
    pub fn of(manifest: &Manifest) -> Self {
        let untrained = manifest.untrained();
        Self((0..manifest.labels.count()).map(|column| !untrained.contains(&column)).collect())
    }

    pub fn count(&self) -> usize {
        self.0.iter().filter(|&&is_trained| is_trained).count()
    }

    /// Just those columns of `[row][column]` cells.
    pub fn pick<T: Copy>(&self, cells: &[T]) -> Vec<T> {
        let cells = cells.iter().zip(self.0.iter().cycle());
        cells.filter(|&(_, &is_trained)| is_trained).map(|(&cell, _)| cell).collect()
    }

    /// Writes a value for each of them into a row of all the columns.
    pub fn put<T>(&self, values: impl IntoIterator<Item = T>, row: &mut [T]) {
        let cells = row.iter_mut().zip(&self.0).filter(|&(_, &is_trained)| is_trained);
        cells.zip(values).for_each(|((cell, _), value)| *cell = value);
    }
}
