//! The manual's list of intrinsics is the table's.

use crate::common::tools::{project, write};
use std::collections::BTreeMap;
use warpline_ir::intrinsic;

const PAGE: &str = "docs/intrinsics.md";
const HEAD: &str = "| Instruction | Forms | Portable | For example |\n|---|---:|---:|---|\n";

#[test]
fn the_manual_lists_every_instruction() {
    let mut instructions = BTreeMap::<_, Vec<_>>::new();
    for row in intrinsic::all().map(intrinsic::row) {
        instructions.entry(row.name.split(['.', ' ']).next().unwrap()).or_default().push(row);
    }
    let lines = instructions.into_iter().map(|(stem, rows)| {
        let portable = rows.iter().filter(|row| row.is_portable()).count();
        format!("| `{stem}` | {} | {portable} | `{}` |\n", rows.len(), rows[rows.len() / 2].name)
    });
    let page = std::fs::read_to_string(project(PAGE)).unwrap().replace("\r\n", "\n");
    let wanted = format!("{}{HEAD}{}", page.split(HEAD).next().unwrap(), String::from_iter(lines));
    if std::env::var_os("BLESS").is_some() {
        write(project(PAGE), &wanted);
    } else {
        assert!(page == wanted, "the table in {PAGE} is stale; run this test with BLESS=1");
    }
}
