//! Finds one shape inside another.

use super::shape::{Outline, Shape};

const MOST_WAYS: usize = 16;
const MOST_TRIES: usize = 2_000;

/// Each way gives, for every anchor of `small`, the anchor of `large` that it is read as.
pub fn embeddings(small: &Shape, large: &Shape) -> Vec<Vec<usize>> {
    let mut matcher = Matcher { large, ways: Vec::new(), tries: 0 };
    matcher.extend(&small.members, vec![0; small.anchors]);
    matcher.ways
}

struct Matcher<'s> {
    large: &'s Shape,
    ways: Vec<Vec<usize>>,
    tries: usize,
}

impl Matcher<'_> {
    /// A 0 in `places` is an anchor that has not been placed yet.
    fn extend(&mut self, members: &[Outline], places: Vec<usize>) {
        let Some((member, rest)) = members.split_first() else { return self.ways.push(places) };
        let key = |outline: &Outline| (outline.requirement, outline.term.clone());
        let first = self.large.members.partition_point(|candidate| key(candidate) < key(member));
        for candidate in
            self.large.members[first..].iter().take_while(|candidate| key(candidate) == key(member))
        {
            if self.ways.len() == MOST_WAYS || self.tries > MOST_TRIES + self.large.members.len() {
                return;
            }
            self.tries += 1;
            if let Some(places) = place(member, candidate, places.clone()) {
                self.extend(rest, places);
            }
        }
    }
}

/// Succeeds if, with the anchors so placed, `candidate` holds every reading that `member` does.
fn place(member: &Outline, candidate: &Outline, mut places: Vec<usize>) -> Option<Vec<usize>> {
    let is_implied = |gap: &crate::time::Constraint| {
        member.gaps.iter().any(|own| (own.left, own.right) == (gap.left, gap.right) && own.bound <= gap.bound)
    };
    if !candidate.gaps.iter().all(is_implied) {
        return None;
    }
    for (own, other) in member.ends.iter().zip(&candidate.ends) {
        if own.bound > other.bound || (own.anchor == 0) != (other.anchor == 0) {
            return None;
        }
        if let Some(place) = own.anchor.checked_sub(1).map(|anchor| &mut places[anchor]) {
            if *place != 0 && *place != other.anchor {
                return None;
            }
            *place = other.anchor;
        }
    }
    Some(places)
}
