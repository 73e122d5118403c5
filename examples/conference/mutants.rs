//! The mutants of the paper's table 1, by their numbers there.

pub const IGNORES_JOIN_COMMAND: u8 = 10;
pub const IGNORES_SAY_COMMAND: u8 = 11;
pub const IGNORES_LEAVE_COMMAND: u8 = 12;
pub const IGNORES_JOIN: u8 = 13;
pub const IGNORES_DATA: u8 = 14;
pub const IGNORES_ANSWER: u8 = 15;
pub const IGNORES_LEAVE: u8 = 16;
pub const SENDS_NO_ANSWER: u8 = 17;
pub const SENDS_NO_JOIN_AFTER_DATA: u8 = 18;
pub const ANSWER_ADDS_NOBODY: u8 = 19;
pub const LEAVE_REMOVES_NOBODY: u8 = 20;
pub const SENDS_NO_JOIN: u8 = 21;
pub const SENDS_NO_DATA: u8 = 22;
pub const SENDS_NO_LEAVE: u8 = 23;
pub const STAYS_IN_CONFERENCE: u8 = 24;
pub const KEEPS_PARTNERS: u8 = 25;
pub const STAYS_OUTSIDE: u8 = 26;
pub const JOIN_ADDS_NOBODY: u8 = 27;
pub const DELIVERS_NOTHING: u8 = 28;
pub const LEAVE_REMOVES_THE_FIRST: u8 = 29;
pub const ANSWER_SKIPS_PARTNER_CHECK: u8 = 31;
pub const ANSWER_SKIPS_ADDRESS_CHECK: u8 = 32;
pub const ANSWER_SKIPS_CONFERENCE_CHECK: u8 = 33;
pub const DATA_SKIPS_PARTNER_CHECK: u8 = 34;
pub const JOIN_SKIPS_PARTNER_CHECK: u8 = 35;
pub const JOIN_SKIPS_ADDRESS_CHECK: u8 = 36;
pub const JOIN_SKIPS_CONFERENCE_CHECK: u8 = 37;
pub const LEAVES_AT_ONCE: u8 = 38;
pub const SENDS_JOIN_TWICE: u8 = 39;
pub const SENDS_DATA_TWICE: u8 = 40;
pub const SENDS_LEAVE_TWICE: u8 = 41;
pub const ALWAYS_JOINS_AFTER_DATA: u8 = 42;
pub const GARBLES_ITS_NAME: u8 = 43;
pub const ECHOES_DATA: u8 = 45;
pub const SENDS_ANSWER_TWICE: u8 = 50;
pub const JOINS_TWICE_AFTER_DATA: u8 = 51;
pub const WORKS_WITHOUT_CONFERENCE: u8 = 52;
pub const READS_NO_PACKETS: u8 = 53;
pub const READS_NO_COMMANDS: u8 = 54;
pub const READS_COMMANDS_AS_ANSWERS: u8 = 55;
pub const CANNOT_LISTEN: u8 = 56;
pub const QUITS_AT_ONCE: u8 = 57;
pub const NAMES_NOTHING: u8 = 60;

/// These have no meaning here. README.md says why.
pub const WITHOUT_MEANING: [u8; 4] = [30, 44, 58, 59];

/// 0 is the right implementation.
pub fn parse(text: &str) -> Result<u8, String> {
    match text.parse() {
        Ok(number) if WITHOUT_MEANING.contains(&number) => Err("this mutant has no meaning here".to_owned()),
        Ok(number @ (0 | 10..=45 | 50..=60)) => Ok(number),
        _ => Err("expected 0, or a number from 10 to 45 or from 50 to 60".to_owned()),
    }
}
