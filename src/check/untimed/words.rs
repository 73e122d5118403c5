//! An array that grows in place, so that a large search never holds two copies of it.

use crate::halt::{Halt, Result};
use memmap2::{MmapMut, MmapOptions};

const LONGEST_ON_THE_HEAP: usize = 1 << 15;
/// Only the pages that are touched take memory.
const RESERVED_BYTES: u64 = 1 << 36;

/// New words are zero.
#[derive(Default)]
pub struct Words {
    heap: Vec<u64>,
    mapped: Option<MmapMut>,
}

impl Words {
    /// Makes it at least `length` long. One that `is_random` gets huge pages, or it would miss the
    /// TLB on nearly every access.
    pub fn reach(&mut self, length: usize, is_random: bool) -> Result<()> {
        if length <= self.len() {
            return Ok(());
        }
        if length <= LONGEST_ON_THE_HEAP {
            self.heap.resize(length.next_power_of_two(), 0);
            return Ok(());
        }
        let sizes = [usize::try_from(RESERVED_BYTES).unwrap_or(0), length * 32, length * 12];
        let mut maps = sizes
            .into_iter()
            .filter(|&bytes| bytes >= length * 12)
            .map(|bytes| MmapOptions::new().len(bytes.next_multiple_of(8)).no_reserve_swap().map_anon());
        let mut map =
            maps.find_map(Result::ok).ok_or_else(|| Halt::limit("the system has no more memory to give"))?;
        #[cfg(target_os = "linux")]
        if is_random {
            let _ = map.advise(memmap2::Advice::HugePage);
        }
        map[..self.len() * 8].copy_from_slice(bytemuck::cast_slice(self));
        *self = Words { heap: Vec::new(), mapped: Some(map) };
        Ok(())
    }
}

impl std::ops::Deref for Words {
    type Target = [u64];

    #[inline]
    fn deref(&self) -> &[u64] {
        self.mapped.as_ref().map_or(&self.heap, |map| bytemuck::cast_slice(map))
    }
}

impl std::ops::DerefMut for Words {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u64] {
        self.mapped.as_mut().map_or(&mut self.heap, |map| bytemuck::cast_slice_mut(map))
    }
}
