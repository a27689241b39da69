//! Hyperlinks. A cell has no room for an address, so it holds a number: two characters of no width after its text,
//! which move with it as its marks do.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::num::NonZeroU32;
use std::rc::Rc;

use percent_encoding::{AsciiSet, CONTROLS, percent_encode};

/// The digits of a link's number. Unicode has left them unassigned, and says that they are to draw nothing.
const FIRST_DIGIT: u32 = 0xE0200;
const BASE: u32 = 0xE00;
/// Terminals drop a longer address.
const MAX_ADDRESS_BYTES: usize = 2083;
/// The oldest addresses are forgotten beyond this, and their text is then plain.
const MAX_KEPT_BYTES: usize = 4 << 20;
/// About what keeping an address takes besides its text.
const OVERHEAD_BYTES: usize = 64;
/// Every byte beyond ASCII is encoded too, so nothing that is left can end the sequence that carries the address.
const ENCODED: &AsciiSet = &CONTROLS.add(b' ');

thread_local! {
    static ADDRESSES: RefCell<Addresses> = RefCell::default();
}

/// A number is never used for a second address.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link(NonZeroU32);

#[derive(Default)]
struct Addresses {
    oldest_first: VecDeque<Rc<str>>,
    links: HashMap<Rc<str>, Link>,
    forgotten: u32,
    bytes: usize,
}

impl Link {
    /// `None` unless it is an absolute address of a usable length.
    pub fn to(address: &[u8]) -> Option<Self> {
        let address = percent_encode(address, ENCODED).to_string();
        let (scheme, _) = address.split_once(':')?;
        let is_absolute = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
        if !is_absolute || address.len() > MAX_ADDRESS_BYTES {
            return None;
        }
        ADDRESSES.with_borrow_mut(|addresses| addresses.link_to(&address))
    }

    /// Printable ASCII only. `None` once it is forgotten.
    pub fn address(self) -> Option<Rc<str>> {
        ADDRESSES.with_borrow(|addresses| {
            let index = self.number().checked_sub(addresses.forgotten + 1)?;
            addresses.oldest_first.get(index as usize).cloned()
        })
    }

    pub fn number(self) -> u32 {
        self.0.get()
    }

    /// What goes after each character of the link's text.
    pub fn digits(self) -> [char; 2] {
        [self.number() / BASE, self.number() % BASE]
            .map(|digit| char::from_u32(FIRST_DIGIT + digit).expect("within the digits"))
    }

    pub fn is_digit(c: char) -> bool {
        (FIRST_DIGIT..FIRST_DIGIT + BASE).contains(&c.into())
    }

    /// The link that one cell's text carries.
    pub fn in_cell(text: &str) -> Option<Self> {
        let mut digits = text.chars().filter(|&c| Self::is_digit(c)).map(|c| u32::from(c) - FIRST_DIGIT);
        NonZeroU32::new(digits.next()? * BASE + digits.next()?).map(Self)
    }
}

impl Addresses {
    fn link_to(&mut self, address: &str) -> Option<Link> {
        if let Some(&link) = self.links.get(address) {
            return Some(link);
        }
        let number = self.forgotten + self.oldest_first.len() as u32 + 1;
        let link = Link(NonZeroU32::new(number).filter(|number| number.get() < BASE * BASE)?);
        let address = Rc::<str>::from(address);
        self.bytes += address.len() + OVERHEAD_BYTES;
        self.links.insert(Rc::clone(&address), link);
        self.oldest_first.push_back(address);
        while self.bytes > MAX_KEPT_BYTES
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.bytes -= oldest.len() + OVERHEAD_BYTES;
            self.links.remove(&oldest);
            self.forgotten += 1;
        }
        Some(link)
    }
}

#[cfg(test)]
mod tests {
    use unicode_width::UnicodeWidthChar;

    use super::*;

    #[test]
    fn no_digit_takes_a_column() {
        assert!((FIRST_DIGIT..FIRST_DIGIT + BASE).all(|code| char::from_u32(code).unwrap().width() == Some(0)));
    }

    #[test]
    fn an_address_holds_nothing_that_a_terminal_acts_on() {
        let link = Link::to("https://a.test/\x1b\\\x07\u{9c}\x7f é;%20".as_bytes()).unwrap();
        assert_eq!(&*link.address().unwrap(), "https://a.test/%1B\\%07%C2%9C%7F%20%C3%A9;%20");
    }

    #[test]
    fn what_is_no_absolute_address_is_no_link() {
        for address in ["", "src/main.rs:12", "-x:y", "#top", &format!("https://{}", "a".repeat(3000))] {
            assert_eq!(Link::to(address.as_bytes()), None, "{address}");
        }
    }

    #[test]
    fn an_old_link_leads_nowhere_and_never_somewhere_else() {
        let address = |number: usize| format!("https://a.test/{number:01000}");
        let links: Vec<Link> = (0..5000).map(|number| Link::to(address(number).as_bytes()).unwrap()).collect();
        assert!(links[0].address().is_none() && links[4999].address().is_some());
        for (number, link) in links.into_iter().enumerate() {
            assert_eq!(Link::in_cell(&String::from_iter(link.digits())), Some(link));
            assert!(link.address().is_none_or(|kept| *kept == address(number)));
        }
    }
}
