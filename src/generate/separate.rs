//! Grows a tree of words until given pairs of its nodes are told apart, adding few leaves.
//!
//! Each leaf is a test. A word that extends a leaf, or follows the tree, is free. A beam search picks
//! the word from one node that tells most of its rivals apart at least cost on both sides.

use super::mealy::Mealy;

const BEAM: usize = 6;
const LONGEST_WORD: usize = 40;
/// Costs are in hundredths of a test. A rival that is left over will probably cost part of one, and
/// any at all mean one more word from this node.
const TEST: i64 = 100;
const LEFT_OVER: i64 = 45;

type Word = Vec<usize>;

const ABSENT: u32 = u32::MAX;

pub struct Words {
    pub letters: usize,
    /// By state and letter: the target and the answer, or [`ABSENT`].
    arrows: Vec<(u32, u32)>,
    /// By pair of states: the first letter of a shortest word that tells them apart, or [`ABSENT`].
    openers: Vec<u32>,
    state_count: usize,
    /// The rest are by node. Node 0 is the empty word.
    states: Vec<u32>,
    children: Vec<u32>,
    is_leaf: Vec<bool>,
}

/// A place on or off the tree, and what leaving it has cost.
#[derive(Clone, Copy)]
struct Place {
    node: u32,
    state: u32,
    cost: i64,
}

#[derive(Clone)]
struct Candidate {
    word: Vec<usize>,
    own: Place,
    /// Rivals not yet told apart that still can be, each with its number.
    hiding: Vec<(usize, Place)>,
    /// Each with the length of the word that did it.
    caught: Vec<(usize, usize)>,
    rivals_cost: i64,
}

impl Words {
    pub fn new(mealy: &Mealy) -> Words {
        let (state_count, letters) = (mealy.arrows.len(), mealy.arrows[0].len());
        let arrows = mealy.arrows.iter().flatten().map(|arrow| {
            arrow.as_ref().map_or((ABSENT, ABSENT), |arrow| (arrow.target as u32, arrow.answer as u32))
        });
        let (openers, children) = (vec![ABSENT; state_count * state_count], vec![ABSENT; letters]);
        let mut words = Words {
            letters,
            arrows: arrows.collect(),
            openers,
            state_count,
            states: vec![0],
            children,
            is_leaf: vec![true],
        };
        words.find_openers();
        words
    }

    /// Breadth first, backwards from the pairs that one letter tells apart.
    fn find_openers(&mut self) {
        let (count, letters) = (self.state_count as u32, self.letters);
        let mut sources = vec![Vec::new(); self.arrows.len()];
        for (state, letter) in (0..count).flat_map(|state| (0..letters).map(move |letter| (state, letter))) {
            if let Some((target, _)) = self.arrow(state, letter) {
                sources[target as usize * letters + letter].push(state);
            }
        }
        let mut found = std::collections::VecDeque::new();
        for (one, other) in (0..count).flat_map(|one| (0..count).map(move |other| (one, other))) {
            let differs = |&letter: &usize| {
                self.arrow(one, letter)
                    .zip(self.arrow(other, letter))
                    .is_some_and(|(first, second)| first.1 != second.1)
            };
            if let Some(letter) = (0..letters).find(differs) {
                self.openers[(one * count + other) as usize] = letter as u32;
                found.push_back((one, other));
            }
        }
        while let Some((one, other)) = found.pop_front() {
            for letter in 0..letters {
                for &first in &sources[one as usize * letters + letter] {
                    for &second in &sources[other as usize * letters + letter] {
                        if !self.differ(first, second) {
                            self.openers[(first * count + second) as usize] = letter as u32;
                            found.push_back((first, second));
                        }
                    }
                }
            }
        }
    }

    /// Whether some word that both states specify tells them apart.
    pub fn differ(&self, one: u32, other: u32) -> bool {
        self.openers[one as usize * self.state_count + other as usize] != ABSENT
    }

    fn arrow(&self, state: u32, letter: usize) -> Option<(u32, u32)> {
        Some(self.arrows[state as usize * self.letters + letter]).filter(|arrow| arrow.0 != ABSENT)
    }

    pub fn size(&self) -> usize {
        self.states.len()
    }

    pub fn state(&self, node: u32) -> u32 {
        self.states[node as usize]
    }

    pub fn target(&self, node: u32, letter: usize) -> Option<u32> {
        self.arrow(self.state(node), letter).map(|arrow| arrow.0)
    }

    pub fn child(&self, node: u32, letter: usize) -> Option<u32> {
        Some(self.children[node as usize * self.letters + letter]).filter(|&child| child != ABSENT)
    }

    /// The letter must be specified.
    pub fn grow(&mut self, node: u32, letter: usize) -> u32 {
        self.child(node, letter).unwrap_or_else(|| {
            let child = self.states.len() as u32;
            self.states.push(self.arrows[self.state(node) as usize * self.letters + letter].0);
            (self.children[node as usize * self.letters + letter], self.is_leaf[node as usize]) =
                (child, false);
            self.children.extend(std::iter::repeat_n(ABSENT, self.letters));
            self.is_leaf.push(true);
            child
        })
    }

    fn are_apart(&self, one: u32, other: u32) -> bool {
        let (first, second) = (self.state(one), self.state(other));
        let common = || {
            (0..self.letters)
                .filter_map(|letter| Some((letter, self.child(one, letter)?, self.child(other, letter)?)))
        };
        self.differ(first, second)
            && (common().any(|(letter, ..)| {
                self.arrow(first, letter).map(|arrow| arrow.1)
                    != self.arrow(second, letter).map(|arrow| arrow.1)
            }) || common().any(|(_, one, other)| self.are_apart(one, other)))
    }

    /// Rivals whose states nothing tells from that of `node` are passed over.
    pub fn separate(&mut self, node: u32, mut rivals: Vec<u32>) {
        loop {
            rivals.retain(|&rival| {
                self.differ(self.state(node), self.state(rival)) && !self.are_apart(node, rival)
            });
            let Some(&first) = rivals.first() else { return };
            let (word, caught) = self.best_word(node, &rivals).unwrap_or_else(|| {
                let word = self.shortest_word(self.state(node), self.state(first));
                let length = word.len();
                (word, vec![(0, length)])
            });
            for (start, length) in
                caught.into_iter().map(|(rival, length)| (rivals[rival], length)).chain([(node, word.len())])
            {
                word[..length].iter().fold(start, |at, &letter| self.grow(at, letter));
            }
        }
    }

    fn shortest_word(&self, mut one: u32, mut other: u32) -> Vec<usize> {
        let mut word = Vec::new();
        loop {
            let letter = self.openers[one as usize * self.state_count + other as usize] as usize;
            word.push(letter);
            match self.arrow(one, letter).zip(self.arrow(other, letter)) {
                Some((first, second)) if first.1 == second.1 => (one, other) = (first.0, second.0),
                _ => return word,
            }
        }
    }

    fn step(&self, place: Place, letter: usize) -> Option<(Place, u32)> {
        let (state, answer) = self.arrow(place.state, letter)?;
        let node = if place.node == ABSENT { None } else { self.child(place.node, letter) };
        let forks = place.node != ABSENT && node.is_none() && !self.is_leaf[place.node as usize];
        Some((
            Place { node: node.unwrap_or(ABSENT), state, cost: place.cost + TEST * i64::from(forks) },
            answer,
        ))
    }

    fn best_word(&self, node: u32, rivals: &[u32]) -> Option<(Word, Vec<(usize, usize)>)> {
        let place = |node: u32| Place { node, state: self.state(node), cost: 0 };
        let hiding = rivals.iter().map(|&rival| place(rival)).enumerate().collect();
        let mut beam = vec![Candidate {
            word: Vec::new(),
            own: place(node),
            hiding,
            caught: Vec::new(),
            rivals_cost: 0,
        }];
        let price = |candidate: &Candidate, caught: usize| {
            let left = (rivals.len() - caught) as i64;
            candidate.own.cost + candidate.rivals_cost + left * LEFT_OVER + TEST * left.min(1)
        };
        let hope = |candidate: &Candidate| price(candidate, candidate.caught.len() + candidate.hiding.len());
        let mut best: Option<(i64, Candidate)> = None;
        for _ in 0..LONGEST_WORD {
            let mut longer: Vec<Candidate> = beam
                .iter()
                .flat_map(|short| (0..self.letters).filter_map(|letter| self.extend(short, letter)))
                .collect();
            for candidate in longer.iter().filter(|candidate| {
                candidate.caught.last().is_some_and(|last| last.1 == candidate.word.len())
            }) {
                let cost = price(candidate, candidate.caught.len());
                if best.as_ref().is_none_or(|best| cost < best.0) {
                    best = Some((cost, candidate.clone()));
                }
            }
            longer.retain(|candidate| {
                !candidate.hiding.is_empty() && best.as_ref().is_none_or(|best| hope(candidate) < best.0)
            });
            longer.sort_by_cached_key(|candidate| {
                hope(candidate)
                    + candidate.hiding.iter().map(|rival| LEFT_OVER / 3 + rival.1.cost / 2).sum::<i64>()
            });
            let mut seen = rustc_hash::FxHashSet::default();
            let is_new = |candidate: &Candidate| {
                seen.insert(
                    [candidate.own]
                        .iter()
                        .chain(candidate.hiding.iter().map(|rival| &rival.1))
                        .map(|at| (at.node, at.state))
                        .collect::<Vec<_>>(),
                )
            };
            beam = longer.into_iter().filter(is_new).take(BEAM).collect();
        }
        best.map(|(_, best)| (best.word, best.caught))
    }

    fn extend(&self, short: &Candidate, letter: usize) -> Option<Candidate> {
        let (own, answer) = self.step(short.own, letter)?;
        let word = [&short.word[..], &[letter]].concat();
        let mut longer = Candidate {
            word,
            own,
            hiding: Vec::new(),
            caught: short.caught.clone(),
            rivals_cost: short.rivals_cost,
        };
        for &(rival, place) in &short.hiding {
            match self.step(place, letter) {
                Some((next, other)) if other != answer => {
                    longer.caught.push((rival, longer.word.len()));
                    longer.rivals_cost += next.cost;
                }
                Some((next, _)) if self.differ(own.state, next.state) => longer.hiding.push((rival, next)),
                _ => {}
            }
        }
        Some(longer)
    }
}
