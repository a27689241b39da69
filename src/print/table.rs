pub use crate::model::columns::aligned;
