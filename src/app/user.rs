//! Whoever a call is made for.

use std::cell::RefCell;
use std::io::Read;

use crate::model::Result;

pub trait User {
    /// Passes on a remark that is no part of the result.
    fn notify(&self, text: &str);

    /// What `-` stands for. With `None` it is only text.
    fn stdin(&self) -> Option<Box<dyn Read>>;

    /// Asks a question that takes yes or no. It is no if nobody can be asked.
    fn confirm(&self, question: &str) -> Result<bool>;
}

/// The caller of a server. Remarks are kept for the reply.
#[derive(Default)]
pub struct RemoteUser {
    pub remarks: RefCell<String>,
}

impl User for RemoteUser {
    fn notify(&self, text: &str) {
        self.remarks.borrow_mut().push_str(text);
    }

    fn stdin(&self) -> Option<Box<dyn Read>> {
        None
    }

    fn confirm(&self, _: &str) -> Result<bool> {
        Ok(false)
    }
}
