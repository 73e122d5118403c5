//! One station: the seven rules, with no input or output of its own.

use crate::mutants::*;

pub const NAMES: [&str; 3] = ["A", "B", "C"];
const NOWHERE: u8 = 0;

/// A station's place in [`NAMES`].
pub type Address = usize;

#[derive(Clone, Copy)]
pub enum Command {
    Join(u8),
    Say(u8),
    Leave,
}

#[derive(Clone, Copy)]
pub enum Message {
    Join(u8),
    Answer(u8),
    Data { name: Address, text: u8 },
    Leave,
}

pub enum Effect {
    Send(Address, Message),
    /// An event for the user.
    Tell(String),
}

pub struct Station {
    address: Address,
    mutant: u8,
    conference: u8,
    /// In the order in which they came.
    partners: Vec<Address>,
    effects: Vec<Effect>,
}

/// An input of the specification, and the station that it is for.
pub fn parse_command(event: &str) -> Option<(Address, Command)> {
    let fields: Vec<&str> = event.split('.').collect();
    let command = match fields[..] {
        ["join", _, conference] => Command::Join(conference.parse().ok()?),
        ["say", _, text] => Command::Say(text.parse().ok()?),
        ["leave", _] => Command::Leave,
        _ => return None,
    };
    Some((NAMES.iter().position(|&name| name == fields[1])?, command))
}

impl Station {
    pub fn new(address: Address, mutant: u8) -> Station {
        Station { address, mutant, conference: NOWHERE, partners: Vec::new(), effects: Vec::new() }
    }

    pub fn obey(&mut self, command: Command) -> Vec<Effect> {
        match (command, self.mutant) {
            (_, READS_NO_COMMANDS | QUITS_AT_ONCE) => {}
            (_, READS_COMMANDS_AS_ANSWERS) => self.on_answer(self.address, NOWHERE),
            (Command::Join(_), IGNORES_JOIN_COMMAND) => {}
            (Command::Say(_), IGNORES_SAY_COMMAND) => {}
            (Command::Leave, IGNORES_LEAVE_COMMAND) => {}
            (Command::Join(conference), _) => self.join(conference),
            (Command::Say(text), _) => self.say(text),
            (Command::Leave, _) => self.leave(),
        }
        std::mem::take(&mut self.effects)
    }

    pub fn receive(&mut self, from: Address, message: Message) -> Vec<Effect> {
        match (message, self.mutant) {
            (_, READS_NO_PACKETS | CANNOT_LISTEN | QUITS_AT_ONCE) => {}
            (Message::Join(_), IGNORES_JOIN) => {}
            (Message::Answer(_), IGNORES_ANSWER) => {}
            (Message::Data { .. }, IGNORES_DATA) => {}
            (Message::Leave, IGNORES_LEAVE) => {}
            (Message::Join(conference), _) => self.on_join(from, conference),
            (Message::Answer(conference), _) => self.on_answer(from, conference),
            (Message::Data { name, text }, _) => self.on_data(from, name, text),
            (Message::Leave, _) => self.on_leave(from),
        }
        std::mem::take(&mut self.effects)
    }

    /// The mutants `never` and `twice` send it that often.
    fn send(&mut self, receivers: &[Address], message: Message, never: u8, twice: u8) {
        let times = usize::from(self.mutant != never) + usize::from(self.mutant == twice);
        (0..times).for_each(|_| self.effects.extend(receivers.iter().map(|&to| Effect::Send(to, message))));
    }

    fn is_potential_partner(&self, address: Address) -> bool {
        address != self.address && address < NAMES.len()
    }

    fn is_in(&self, conference: u8) -> bool {
        match self.conference {
            NOWHERE => self.mutant == WORKS_WITHOUT_CONFERENCE,
            own => own == conference,
        }
    }

    /// Rule 1.
    fn join(&mut self, conference: u8) {
        let conference = if self.mutant == NAMES_NOTHING { u8::MAX } else { conference };
        let everyone: Vec<Address> =
            (0..NAMES.len()).filter(|&other| self.is_potential_partner(other)).collect();
        self.send(&everyone, Message::Join(conference), SENDS_NO_JOIN, SENDS_JOIN_TWICE);
        if self.mutant != STAYS_OUTSIDE {
            self.conference = conference;
        }
        if self.mutant == LEAVES_AT_ONCE {
            self.leave();
        }
    }

    /// Rule 2.
    fn on_join(&mut self, from: Address, conference: u8) {
        let fits = self.is_in(conference)
            || (self.mutant == JOIN_SKIPS_CONFERENCE_CHECK && self.conference != NOWHERE);
        if !fits || !(self.is_potential_partner(from) || self.mutant == JOIN_SKIPS_ADDRESS_CHECK) {
            return;
        }
        let is_new = self.mutant != JOIN_SKIPS_PARTNER_CHECK && !self.partners.contains(&from);
        if is_new && self.mutant != JOIN_ADDS_NOBODY {
            self.partners.push(from);
        }
        self.send(&[from], Message::Answer(conference), SENDS_NO_ANSWER, SENDS_ANSWER_TWICE);
    }

    /// Rule 3.
    fn on_answer(&mut self, from: Address, conference: u8) {
        let fits = self.is_in(conference)
            || (self.mutant == ANSWER_SKIPS_CONFERENCE_CHECK && self.conference != NOWHERE);
        let is_known = self.is_potential_partner(from) || self.mutant == ANSWER_SKIPS_ADDRESS_CHECK;
        let is_new = self.mutant == ANSWER_SKIPS_PARTNER_CHECK || !self.partners.contains(&from);
        if fits && is_known && is_new && self.mutant != ANSWER_ADDS_NOBODY {
            self.partners.push(from);
        }
    }

    /// Rule 4.
    fn say(&mut self, text: u8) {
        let name = (self.address + usize::from(self.mutant == GARBLES_ITS_NAME)) % NAMES.len();
        self.send(&self.partners.clone(), Message::Data { name, text }, SENDS_NO_DATA, SENDS_DATA_TWICE);
    }

    /// Rule 5.
    fn on_data(&mut self, from: Address, name: Address, text: u8) {
        if !self.is_in(self.conference) {
            return;
        }
        let is_partner = self.mutant != DATA_SKIPS_PARTNER_CHECK && self.partners.contains(&from);
        if is_partner && self.mutant != DELIVERS_NOTHING {
            self.effects.push(Effect::Tell(format!("hear.{}.{}.{text}", NAMES[self.address], NAMES[name])));
        }
        if self.mutant == ECHOES_DATA && name == from {
            self.effects.push(Effect::Send(from, Message::Data { name, text }));
        }
        if !is_partner || self.mutant == ALWAYS_JOINS_AFTER_DATA {
            self.send(
                &[from],
                Message::Join(self.conference),
                SENDS_NO_JOIN_AFTER_DATA,
                JOINS_TWICE_AFTER_DATA,
            );
        }
    }

    /// Rule 6.
    fn leave(&mut self) {
        self.send(&self.partners.clone(), Message::Leave, SENDS_NO_LEAVE, SENDS_LEAVE_TWICE);
        if self.mutant != KEEPS_PARTNERS {
            self.partners.clear();
        }
        if self.mutant != STAYS_IN_CONFERENCE {
            self.conference = NOWHERE;
        }
    }

    /// Rule 7.
    fn on_leave(&mut self, from: Address) {
        let place = self.partners.iter().position(|&partner| partner == from);
        if let Some(place) = place.filter(|_| self.mutant != LEAVE_REMOVES_NOBODY) {
            self.partners.remove(if self.mutant == LEAVE_REMOVES_THE_FIRST { 0 } else { place });
        }
    }
}
