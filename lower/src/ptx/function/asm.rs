//! Inline PTX, with LLVM's template and constraint syntax, and intrinsics, whose rows have such a template.

use super::super::text::{Arg, Class, Local};
use super::Writer;
use smallvec::SmallVec;
use warpline_ir::{Diagnostic, Imm, Intrinsic, Value, intrinsic};

impl Writer<'_> {
    pub(super) fn intrinsic(&mut self, value: Value, id: Intrinsic) -> Result<(), Diagnostic> {
        let (body, row) = (self.body, intrinsic::row(id));
        let mut args: SmallVec<[Arg; 8]> = body.results(value).map(|result| self.reg(result)).collect();
        for (position, &operand) in body.operands(value).iter().enumerate() {
            args.push(match body.as_const(operand) {
                Some(bits) if row.constants.iter().any(|constant| constant.position == position) => {
                    Arg::Int(bits as i64)
                }
                _ => self.reg(operand),
            });
        }
        self.template(&row.ptx, &args)
    }

    pub(super) fn asm(&mut self, value: Value) -> Result<(), Diagnostic> {
        let (body, module) = (self.body, self.context.module);
        let Imm::Asm { template, constraints } = body[value].imm else { return Ok(()) };
        let classes = module[constraints].split(',').filter(|class| !class.is_empty() && !class.starts_with('~'));
        let (mut results, mut operands) = (body.results(value), body.operands(value).iter().copied());
        let (mut args, mut wide_results) = (SmallVec::<[Arg; 8]>::new(), Vec::new());
        for class in classes {
            let tied = class.parse::<usize>().ok().and_then(|position| args.get(position).copied());
            let is_result = class.starts_with('=');
            let mut next = || if is_result { results.next() } else { operands.next() }.unwrap_or_default();
            args.push(if class.ends_with('q') || matches!(tied, Some(Arg::Local(_))) {
                let (wide, halves) =
                    (tied.unwrap_or_else(|| self.wide_register()), [next(), next()].map(|half| self.reg(half)));
                match is_result {
                    true => wide_results.push((wide, halves)),
                    false => self.text.inst(&["mov.b128"], &[wide, Arg::List(&halves)]),
                }
                wide
            } else if is_result {
                self.reg(next())
            } else {
                self.asm_input(next(), class, tied)?
            });
        }
        self.template(&module[template], &args)?;
        wide_results.iter().for_each(|(wide, halves)| self.text.inst(&["mov.b128"], &[Arg::List(halves), *wide]));
        Ok(())
    }

    /// Declares a register of 128 bits, which only inline PTX has.
    fn wide_register(&mut self) -> Arg<'static> {
        let register = Arg::Local(Local("%rq", self.labels));
        self.labels += 1;
        self.text.inst(&[".reg .b128"], &[register]);
        register
    }

    fn template(&mut self, mut rest: &str, args: &[Arg]) -> Result<(), Diagnostic> {
        let unique = self.labels;
        self.labels += 1;
        self.text.str("\t");
        while let Some((before, after)) = rest.split_once('$') {
            self.text.str(before);
            let (key, later) = split_key(after);
            let position = key.split(':').next().and_then(|number| number.parse::<usize>().ok());
            match (key, position.and_then(|position| args.get(position))) {
                (_, Some(&arg)) => self.text.arg(arg),
                ("$", _) => self.text.str("$"),
                ("(", _) => self.text.str("{"),
                (")", _) => self.text.str("}"),
                ("|", _) => self.text.str("|"),
                (":uid", _) => self.text.number(unique),
                _ => {
                    let error = Diagnostic::error(format!("`${key}` in inline PTX names no operand"));
                    return Err(error.help(format!("it has {} operands, from `$0`; `$$` is a dollar sign", args.len())));
                }
            };
            rest = later;
        }
        self.text.str(rest).str("\n");
        Ok(())
    }

    fn asm_input(&mut self, operand: Value, constraint: &str, tied: Option<Arg>) -> Result<Arg<'static>, Diagnostic> {
        let ty = self.body.ty(operand);
        let tied = if let Some(Arg::Reg(result)) = tied { Some(result) } else { None };
        let class = match constraint {
            _ if let Some(output) = tied => output.class,
            "n" | "i" if self.body.as_const(operand).is_some() => return Ok(self.arg(operand)),
            "b" => Class::Pred,
            "c" | "h" => Class::B16,
            "r" | "f" => Class::B32,
            "l" | "d" | "N" => Class::B64,
            _ => {
                let error = Diagnostic::error(format!("inline PTX cannot meet the constraint `{constraint}`"));
                return Err(error.help("use `b`, `h`, `r`, `l`, `f` or `d` for a register, or `n` for a constant"));
            }
        };
        if class == Class::B64 && ty.is_short_ptr() {
            let offset = self.reg(operand);
            return Ok(self.compute(class, &["cvt.u64.u32"], &[offset]));
        }
        if class != Class::of(ty) {
            let error = Diagnostic::error(format!("the constraint `{constraint}` of inline PTX does not fit {ty}"));
            return Err(error.help("convert the operand to the register's width"));
        }
        // A copy, since a template may use an input as scratch.
        let reg = tied.unwrap_or_else(|| self.temporaries(class, 1));
        self.copy(reg, operand);
        Ok(Arg::Reg(reg))
    }
}

/// Splits what follows a `$` into the key (`12`, `0:x` from braces, or one character) and the rest.
fn split_key(text: &str) -> (&str, &str) {
    if let Some(braced) = text.strip_prefix('{').and_then(|inner| inner.split_once('}')) {
        return braced;
    }
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    text.split_at(if digits == 0 { text.chars().next().map_or(0, char::len_utf8) } else { digits })
}
