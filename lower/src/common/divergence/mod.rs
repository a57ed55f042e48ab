//! Where threads part and meet again ([`Flow`]), and which values and blocks can differ between them ([`Taint`]).

mod flow;
mod taint;

pub use flow::Flow;
pub use taint::{Memory, Question, Taint};
