//! The module's tables, and where each function's body is. Nothing here is given a meaning yet.

use super::attributes::Attributes;
use super::codes::{self, block, module, name};
use super::constants::Constants;
use super::damaged;
use super::metadata::Table;
use super::stream::{self, Block, BlockInfo, Operands, Records, malformed, text};
use super::types::{TypeRecord, read_types};
use crate::llvm::error::{Error, Result, bail};
use crate::llvm::translate::{EntityKind, is_exported, module_assembly, symbol_name, unnamed};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Outline {
    pub info: BlockInfo,
    pub triple: String,
    pub data_layout: String,
    pub types: Vec<TypeRecord>,
    pub attributes: Attributes,
    /// The first values.
    pub entities: Vec<Entity>,
    /// Positions in `entities`.
    pub by_name: FxHashMap<String, usize>,
    /// The values after the entities.
    pub constants: Constants,
    pub metadata: Table,
    /// The name of each kind of attachment, by its number.
    pub metadata_kinds: FxHashMap<u64, String>,
    pub sync_scopes: Vec<String>,
}

/// A function, a variable or an alias.
pub struct Entity {
    pub name: String,
    pub kind: EntityKind,
    pub linkage: &'static str,
    /// The type of what is at its address.
    pub ty: u64,
    pub space: u64,
    pub details: Details,
}

pub enum Details {
    Function { convention: &'static str, attributes: u64, body: Option<Block> },
    Variable { keywords: Vec<&'static str>, align: u64, initializer: Option<u64> },
    Alias { aliasee: u64 },
}

impl Entity {
    /// The name of its symbol, if it is a definition that other modules can see.
    pub fn exported_name(&self) -> Option<&str> {
        let is_defined =
            !matches!(self.details, Details::Function { body: None, .. } | Details::Variable { initializer: None, .. });
        (is_defined && is_exported(&self.name, self.linkage)).then(|| symbol_name(&self.name))
    }

    fn variable(name: String, operands: &[u64]) -> Result<Self> {
        let &[ty, bits, initializer, linkage, align, ..] = operands else { return Err(malformed()) };
        let is_set = |position| operands.get(position).is_some_and(|&flag| flag != 0);
        let (initializer, linkage, is_set_by_host) = (initializer.checked_sub(1), codes::linkage(linkage), is_set(9));
        let keywords = [
            ("external", initializer.is_none()),
            ("constant", bits & 1 != 0),
            ("thread_local", is_set(7)),
            ("externally_initialized", is_set_by_host),
        ];
        let keywords = keywords.into_iter().filter_map(|(keyword, holds)| holds.then_some(keyword)).collect();
        let kind =
            if initializer.is_some() || is_set_by_host { EntityKind::Variable } else { EntityKind::DeclaredVariable };
        Ok(Self {
            name,
            kind,
            linkage,
            ty,
            space: bits >> 2,
            details: Details::Variable { keywords, align, initializer },
        })
    }

    /// The bodies come in the order of the functions that have one.
    fn function<'a>(name: String, operands: &[u64], bodies: &mut impl Iterator<Item = &'a Block>) -> Result<Self> {
        let &[ty, convention, is_declaration, linkage, attributes, ..] = operands else { return Err(malformed()) };
        let (kind, body) = match is_declaration {
            0 => (EntityKind::Function, Some(bodies.next().ok_or_else(|| damaged("a function's body is missing"))?)),
            _ => (EntityKind::DeclaredFunction, None),
        };
        let details = Details::Function { convention: codes::convention(convention), attributes, body: body.cloned() };
        Ok(Self { name, kind, linkage: codes::linkage(linkage), ty, space: 0, details })
    }

    fn alias(name: String, operands: &[u64]) -> Result<Self> {
        let &[ty, space, aliasee, linkage, ..] = operands else { return Err(malformed()) };
        let (kind, linkage) = (EntityKind::Alias, codes::linkage(linkage));
        Ok(Self { name, kind, linkage, ty, space, details: Details::Alias { aliasee } })
    }
}

impl Outline {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let bytes = stream::without_wrapper(bytes)?;
        let (mut outline, top_level) = (Self::default(), stream::top_level(bytes)?);
        let with_id = |id| top_level.iter().filter(move |block| block.id == id);
        let module = match Vec::from_iter(with_id(block::MODULE))[..] {
            [module] => module.decode(bytes, &outline.info)?,
            [] => return Err(damaged("it holds no module")),
            _ => return Err(Error::new("this bitcode holds several modules").help("join them with `llvm-link`")),
        };
        let strings = match with_id(block::STRING_TABLE).next() {
            Some(table) => table.decode(bytes, &outline.info)?.blob(0, bytes)?,
            None => &[],
        };
        outline.read_records(&module, strings)?;
        for block in &module.blocks {
            outline.read_block(bytes, block)?;
        }
        outline.index_names()?;
        Ok(outline)
    }

    fn read_records(&mut self, records: &Records, strings: &[u8]) -> Result<()> {
        let mut bodies = records.blocks.iter().filter(|block| block.id == block::FUNCTION);
        let (mut version, mut name_bytes) = (0, 0);
        // Before version 2, the names are in a block of their own.
        let mut name = |version, operands: &mut Operands| match version {
            1 => Ok(String::new()),
            2 => {
                let (start, length) = (operands.next()?, operands.next()?);
                let name = usize::try_from(start).ok().and_then(|start| strings.get(start..)?.get(..length as usize));
                name_bytes += name.map_or(0, <[u8]>::len);
                let name = name.filter(|_| name_bytes <= strings.len());
                Ok(String::from_utf8_lossy(name.ok_or_else(|| damaged("a name is not in its table of strings"))?)
                    .into())
            }
            _ => Err(damaged(format_args!("its format has the unknown version {version}"))),
        };
        for (code, operands) in records.iter() {
            let mut rest = Operands(operands);
            match code {
                module::VERSION => version = rest.next()?,
                module::TRIPLE => self.triple = text(operands),
                module::DATA_LAYOUT => self.data_layout = text(operands),
                module::ASM => return Err(module_assembly()),
                module::VARIABLE => self.entities.push(Entity::variable(name(version, &mut rest)?, rest.0)?),
                module::FUNCTION => {
                    self.entities.push(Entity::function(name(version, &mut rest)?, rest.0, &mut bodies)?)
                }
                module::ALIAS => self.entities.push(Entity::alias(name(version, &mut rest)?, rest.0)?),
                module::IFUNC => bail!("`ifunc` is not supported"),
                _ => {}
            }
        }
        Ok(())
    }

    fn read_block(&mut self, bytes: &[u8], block: &Block) -> Result<()> {
        let decode = || block.decode(bytes, &self.info);
        match block.id {
            block::INFO => self.info.add(bytes, block)?,
            block::TYPES => self.types = read_types(&decode()?)?,
            block::ATTRIBUTE_GROUPS => self.attributes.add_groups(&decode()?)?,
            block::ATTRIBUTE_LISTS => self.attributes.add_lists(&decode()?)?,
            block::CONSTANTS => self.constants = Constants::new(decode()?)?,
            block::METADATA => self.metadata = Table::new(decode()?, bytes)?,
            block::METADATA_KINDS => {
                let kind = |(_, operands): (_, &[u64])| operands.split_first().map(|(&id, name)| (id, text(name)));
                self.metadata_kinds = decode()?.iter().filter_map(kind).collect();
            }
            block::SYNC_SCOPES => self.sync_scopes = decode()?.iter().map(|(_, name)| text(name)).collect(),
            block::VALUE_NAMES => {
                for (value, name) in value_names(&decode()?) {
                    let entity = usize::try_from(value).ok().and_then(|value| self.entities.get_mut(value));
                    entity.ok_or_else(|| damaged("a name belongs to nothing"))?.name = text(name);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn index_names(&mut self) -> Result<()> {
        // The text numbers the functions last.
        let (functions, others): (Vec<_>, Vec<_>) = (self.entities.iter_mut().filter(|entity| entity.name.is_empty()))
            .partition(|entity| matches!(entity.details, Details::Function { .. }));
        (0..).zip(others.into_iter().chain(functions)).for_each(|(number, entity)| entity.name = unnamed(number));
        self.by_name.reserve(self.entities.len());
        for (index, entity) in self.entities.iter().enumerate() {
            if self.by_name.insert(symbol_name(&entity.name).into(), index).is_some() {
                bail!("`@{}` is defined twice", entity.name);
            }
        }
        Ok(())
    }
}

/// Each value that a table of names has a name for.
pub fn value_names(table: &Records) -> impl Iterator<Item = (u64, &[u64])> {
    table.iter().filter_map(|record| match record {
        (name::VALUE, &[value, ref name @ ..]) | (name::FUNCTION, &[value, _, ref name @ ..]) => {
            Some((value, name)).filter(|_| !name.is_empty())
        }
        _ => None,
    })
}
