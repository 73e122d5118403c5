//! Bit fields that hold a vector of small numbers in a few words.

#[derive(Clone, Copy, Debug, Default)]
pub struct Field {
    pub(super) word: u32,
    pub(super) shift: u32,
    pub(super) mask: u32,
}

impl Field {
    #[inline(always)]
    pub(super) fn word_in(self, words: &[u64]) -> usize {
        if words.len() == 1 { 0 } else { self.word as usize }
    }

    #[inline(always)]
    pub fn read(self, words: &[u64]) -> u32 {
        (words[self.word_in(words)] >> self.shift) as u32 & self.mask
    }

    /// Flips the given bits: `old ^ new` turns `old` into `new`.
    #[inline(always)]
    pub fn toggle(self, words: &mut [u64], bits: u32) {
        words[self.word_in(words)] ^= u64::from(bits) << self.shift;
    }
}

/// No field crosses a word. Bit 0 of word 0 is always set, so zero can mark an empty table slot.
#[derive(Clone, Debug)]
pub struct Packing {
    fields: Vec<Field>,
    words: usize,
}

impl Packing {
    /// Field `i` holds the numbers below `sizes[i]`. Spare bits go to the largest of those
    /// that are marked as growing.
    pub fn new(sizes: &[(usize, bool)]) -> Packing {
        let tight: Vec<u32> =
            sizes.iter().map(|size| size.0.next_power_of_two().trailing_zeros().min(32)).collect();
        let words = Packing::with_widths(&tight).words;
        let mut order: Vec<usize> = (0..sizes.len()).filter(|&field| sizes[field].1).collect();
        order.sort_by_key(|&field| std::cmp::Reverse((sizes[field], field)));
        order.truncate(8);
        order.extend(sizes.len().checked_sub(1).filter(|last| sizes[*last].1 && !order.contains(last)));
        let mut widths = tight;
        for _ in 0..32 {
            for &field in &order {
                widths[field] += 1;
                if widths[field] > 32 || Packing::with_widths(&widths).words > words {
                    widths[field] -= 1;
                }
            }
        }
        Packing::with_widths(&widths)
    }

    fn with_widths(widths: &[u32]) -> Packing {
        let (mut word, mut used) = (0, 1);
        let fields = widths.iter().map(|&width| {
            if used + width > u64::BITS {
                (word, used) = (word + 1, 0);
            }
            used += width;
            Field { word, shift: (used - width) % u64::BITS, mask: ((1u64 << width) - 1) as u32 }
        });
        Packing { fields: fields.collect(), words: word as usize + 1 }
    }

    pub fn words(&self) -> usize {
        self.words
    }

    /// Orders packed vectors from their last number to their first, so widening a field never reorders them.
    #[inline(always)]
    pub fn is_at_most(one: &[u64], other: &[u64]) -> bool {
        one.iter().rev().le(other.iter().rev())
    }

    pub fn holds(&self, sizes: impl Iterator<Item = (usize, bool)>) -> bool {
        self.fields.iter().zip(sizes).all(|(field, size)| size.0 <= field.mask as usize + 1)
    }

    pub fn pack(&self, numbers: &[u32], words: &mut [u64]) {
        words.fill(0);
        words[0] = 1;
        numbers.iter().enumerate().for_each(|(field, &number)| self.fields[field].toggle(words, number));
    }

    #[inline]
    pub fn unpack(&self, words: &[u64], numbers: &mut [u32]) {
        numbers.iter_mut().zip(&self.fields).for_each(|(number, field)| *number = field.read(words));
    }

    #[inline]
    pub fn field(&self, index: usize) -> Field {
        self.fields[index]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_of_vectors_does_not_depend_on_the_widths() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1_000 {
            let packing = Packing::with_widths(&[(); 9].map(|()| random.u32(1..=32)));
            let vectors = [(); 2].map(|()| [(); 9].map(|()| random.u32(..2)));
            let [one, other] = vectors.map(|numbers| {
                let mut words = vec![0; packing.words()];
                packing.pack(&numbers, &mut words);
                words
            });
            assert_eq!(
                Packing::is_at_most(&one, &other),
                vectors[0].iter().rev().le(vectors[1].iter().rev())
            );
        }
    }

    #[test]
    fn fields_keep_their_numbers_across_words() {
        let sizes: Vec<usize> = (0..40).map(|field| 1 + field * 37).collect();
        let numbers: Vec<u32> = sizes.iter().map(|&size| size as u32 - 1).collect();
        let packing = Packing::new(&sizes.iter().map(|&size| (size, size % 2 == 0)).collect::<Vec<_>>());
        let (mut words, mut read) = (vec![0; packing.words()], vec![0; sizes.len()]);
        packing.pack(&numbers, &mut words);
        packing.unpack(&words, &mut read);
        assert!(packing.words() > 2 && packing.holds(sizes.into_iter().map(|size| (size, false))));
        assert_eq!(read, numbers);
    }
}
