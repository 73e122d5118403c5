//! Bit fields that hold a vector of small numbers in a few words.

#[derive(Clone, Copy, Debug)]
struct Field {
    word: u32,
    shift: u32,
    mask: u32,
}

/// No field crosses a word. Bit 0 of word 0 is always set, so zero can mark an empty table slot.
#[derive(Clone, Debug)]
pub struct Packing {
    fields: Vec<Field>,
    words: usize,
}

impl Packing {
    /// Field `i` holds the numbers below `sizes[i]`. Spare bits go to the fields that are largest,
    /// since those are likeliest to grow.
    pub fn new(sizes: &[usize]) -> Packing {
        let tight: Vec<u32> =
            sizes.iter().map(|&size| size.next_power_of_two().trailing_zeros().min(32)).collect();
        let words = Packing::with_widths(&tight).words;
        let mut order: Vec<usize> = (0..sizes.len()).collect();
        order.sort_by_key(|&field| std::cmp::Reverse((sizes[field], field)));
        order.truncate(8);
        order.extend(sizes.len().checked_sub(1).filter(|last| !order.contains(last)));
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

    pub fn holds(&self, sizes: impl Iterator<Item = usize>) -> bool {
        self.fields.iter().zip(sizes).all(|(field, size)| size <= field.mask as usize + 1)
    }

    pub fn pack(&self, numbers: &[u32], words: &mut [u64]) {
        words.fill(0);
        words[0] = 1;
        numbers.iter().enumerate().for_each(|(field, &number)| self.toggle(words, field, number));
    }

    #[inline]
    pub fn unpack(&self, words: &[u64], numbers: &mut [u32]) {
        for (number, field) in numbers.iter_mut().zip(&self.fields) {
            *number = (words[if words.len() == 1 { 0 } else { field.word as usize }] >> field.shift) as u32
                & field.mask;
        }
    }

    /// Flips the given bits of one field: `old ^ new` turns `old` into `new`.
    #[inline]
    pub fn toggle(&self, words: &mut [u64], field: usize, bits: u32) {
        let field = self.fields[field];
        words[if words.len() == 1 { 0 } else { field.word as usize }] ^= u64::from(bits) << field.shift;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_keep_their_numbers_across_words() {
        let sizes: Vec<usize> = (0..40).map(|field| 1 + field * 37).collect();
        let numbers: Vec<u32> = sizes.iter().map(|&size| size as u32 - 1).collect();
        let packing = Packing::new(&sizes);
        let (mut words, mut read) = (vec![0; packing.words()], vec![0; sizes.len()]);
        packing.pack(&numbers, &mut words);
        packing.unpack(&words, &mut read);
        assert!(packing.words() > 2 && packing.holds(sizes.into_iter()));
        assert_eq!(read, numbers);
    }
}
