//! Finding what each name at module scope means, and an order in which every declaration follows those that it uses.

use super::error::{Outcome, error};
use super::syntax::{DeclarationId, Kind, Syntax};
use super::wesl::Modules;
use warpline_ir::SecondaryMap;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Visit {
    #[default]
    NotYet,
    Open,
    Done,
}

/// Returns all the declarations of the first file, and those of other files that they need. WESL's modules are parsed
/// as they are first needed.
pub fn resolve<'a>(syntax: &mut Syntax<'a>, modules: &mut Modules<'a>) -> Outcome<Vec<DeclarationId>> {
    let (mut order, mut visits) = (Vec::new(), SecondaryMap::<DeclarationId, Visit>::new());
    let mut path = Vec::new();
    let mut file = 0;
    while let Some(scope) = syntax.scopes.get(file) {
        for root in scope.declarations.clone().map(DeclarationId::from_u32) {
            let is_assertion = syntax.declarations[root].name.is_none();
            if visits[root] == Visit::NotYet && (file == 0 || is_assertion) {
                visits[root] = Visit::Open;
                path.push((root, syntax.declarations[root].nodes.clone()));
            }
            while let Some((user, rest)) = path.last_mut() {
                let Some(node) = rest.find(|&node| matches!(syntax.nodes[node].kind, Kind::Name(_) | Kind::Path(_)))
                else {
                    visits[*user] = Visit::Done;
                    order.push(*user);
                    path.pop();
                    continue;
                };
                let Some(used) = lookup(syntax, modules, syntax.declarations[*user].file, node)? else { continue };
                syntax.nodes[node].kind = Kind::Global(used);
                let declaration = &syntax.declarations[used];
                if visits[used] == Visit::NotYet {
                    visits[used] = Visit::Open;
                    path.push((used, declaration.nodes.clone()));
                } else if visits[used] == Visit::Open {
                    let name = declaration.name.map_or("", |name| syntax.symbols.text(name));
                    let error = error!(declaration.at, "`{name}` depends on itself"; "WGSL has no recursion");
                    return Err(error.note(syntax.nodes[node].at, "the cycle closes here"));
                }
            }
        }
        file += 1;
    }
    Ok(order)
}

/// What the name in a node means; `None` unless a file declares it.
fn lookup<'a>(
    syntax: &mut Syntax<'a>,
    modules: &mut Modules<'a>,
    file: u32,
    node: usize,
) -> Outcome<Option<DeclarationId>> {
    let (scope, at) = (&syntax.scopes[file as usize], syntax.nodes[node].at);
    let path = match syntax.nodes[node].kind {
        Kind::Name(name) => match (scope.declared.get(&name), scope.imported.get(&name)) {
            (Some(&declared), None) => return Ok(Some(declared)),
            (Some(_), Some(_)) => return Err(error!(at, "`{}` is both imported and declared", &syntax.symbols[name])),
            (None, Some(&path)) => syntax.paths[path as usize].clone(),
            (None, None) => return Ok(None),
        },
        Kind::Path(path) => {
            let path = &syntax.paths[path as usize];
            let start = scope.imported.get(&path[0]).map_or(&path[..1], |&import| &syntax.paths[import as usize]);
            [start, &path[1..]].concat()
        }
        _ => return Ok(None),
    };
    modules.find(syntax, file, &path, at).map(Some)
}
