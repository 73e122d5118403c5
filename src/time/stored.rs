//! Zones as a search keeps them: in 16-bit cells where they fit, which also compare many at a time.

use super::{Bound, Zone};

pub enum Stored {
    /// `i16::MAX` stands for no bound.
    Narrow(Box<[i16]>),
    Wide(Box<[Bound]>),
}

/// A zone in the form for comparing it with stored ones. It keeps its room from one zone to the next.
#[derive(Default)]
pub struct Candidate {
    narrow: Vec<i16>,
    fits: bool,
}

fn widened(cell: i16) -> Bound {
    if cell == i16::MAX { Bound::NONE } else { Bound(cell.into()) }
}

/// Returns whether every cell fits.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512vl+avx512bw", "x86_64+avx2"))]
fn narrow(cells: &[Bound], narrow: &mut [i16]) -> bool {
    let mut fits = true;
    for (cell, own) in cells.iter().zip(narrow) {
        *own = cell.0.min(i16::MAX.into()) as i16;
        fits &= !cell.is_finite() | (cell.0.unsigned_abs() < i16::MAX as u64);
    }
    fits
}

#[inline]
fn is_below(smaller: &[i16], larger: &[i16]) -> bool {
    // Most pairs differ early, and a block has no branch.
    const BLOCK: usize = 16;
    let all_below = |smaller: &[i16], larger: &[i16]| {
        smaller.iter().zip(larger).fold(true, |all, (small, large)| all & (small <= large))
    };
    let (blocks, others) = (smaller.as_chunks::<BLOCK>().0, larger.as_chunks::<BLOCK>().0);
    let ends = smaller.last_chunk::<BLOCK>().zip(larger.last_chunk::<BLOCK>());
    blocks.iter().zip(others).all(|(small, large)| all_below(small, large))
        && ends.map_or_else(|| all_below(smaller, larger), |(small, large)| all_below(small, large))
}

impl Stored {
    pub fn zone(&self) -> Zone {
        match self {
            Stored::Narrow(cells) => Zone::from_cells(cells.iter().map(|&cell| widened(cell)).collect()),
            Stored::Wide(cells) => Zone::from_cells(cells[..].into()),
        }
    }
}

impl Candidate {
    /// The other methods must be given the same zone.
    pub fn set(&mut self, zone: &Zone) {
        self.narrow.resize(zone.cells().len(), 0);
        self.fits = narrow(zone.cells(), &mut self.narrow);
    }

    pub fn stored(&self, zone: &Zone) -> Stored {
        if self.fits { Stored::Narrow(self.narrow[..].into()) } else { Stored::Wide(zone.cells().into()) }
    }

    #[inline]
    pub fn is_within(&self, zone: &Zone, other: &Stored) -> bool {
        match other {
            Stored::Narrow(cells) if self.fits => is_below(&self.narrow, cells),
            Stored::Narrow(cells) => {
                zone.cells().iter().zip(cells).all(|(own, other)| *own <= widened(*other))
            }
            Stored::Wide(cells) => zone.cells().iter().zip(cells).all(|(own, other)| own <= other),
        }
    }

    #[inline]
    pub fn includes(&self, zone: &Zone, other: &Stored) -> bool {
        match other {
            Stored::Narrow(cells) if self.fits => is_below(cells, &self.narrow),
            Stored::Narrow(cells) => {
                zone.cells().iter().zip(cells).all(|(own, other)| *own >= widened(*other))
            }
            Stored::Wide(cells) => zone.cells().iter().zip(cells).all(|(own, other)| own >= other),
        }
    }
}
