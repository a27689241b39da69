//! The workflows that read and change code.
