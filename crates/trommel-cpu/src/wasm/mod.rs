//! Generated code within WebAssembly. Each function is a module of its own, which imports the program's memory and its
//! table of functions. It takes a place in that table, and so is called through a pointer as native code is.

mod locals;
mod vectors;

use std::cell::RefCell;

use js_sys::{Object, Reflect, WebAssembly};
use wasm_bindgen::{JsCast, JsValue};
use wasm_encoder::{
    CodeSection, Encode, ExportKind, ExportSection, Function, FunctionSection, ImportSection, Instruction, MemArg,
    MemoryType, Module, RefType, TableType, TypeSection, ValType,
};

use crate::Error;
pub(crate) use vectors::generate;

/// The most locals that browsers allow a function.
const MOST_LOCALS: usize = 50_000;

/// The type of a generated function, or of one that it calls. A word is also a pointer.
#[derive(Clone, Copy)]
pub(crate) enum Signature {
    OneWord,
    TwoWords,
    ThreeWords,
    FourWords,
    /// From a word to a word.
    Test,
    /// From two doubles to one.
    OnDoubles,
}

impl Signature {
    /// The parameters and the results of each, in order.
    const TYPES: [(&[ValType], &[ValType]); 6] = [
        (&[ValType::I32; 1], &[]),
        (&[ValType::I32; 2], &[]),
        (&[ValType::I32; 3], &[]),
        (&[ValType::I32; 4], &[]),
        (&[ValType::I32], &[ValType::I32]),
        (&[ValType::F64; 2], &[ValType::F64]),
    ];

    fn parameters(self) -> usize {
        Signature::TYPES[self as usize].0.len()
    }
}

/// The place that lies so many bytes past an address on the stack.
pub(crate) fn at(offset: usize) -> MemArg {
    MemArg { offset: offset as u64, align: 0, target: wasm_encoder::MemArgTarget::Memory(0), ordering: None }
}

/// An address, a size or a count as a constant.
pub(crate) fn word(value: usize) -> Instruction<'static> {
    Instruction::I32Const(value as i32)
}

/// A function that is being written. Its parameters are its first locals.
pub(crate) struct Body {
    signature: Signature,
    locals: Vec<ValType>,
    code: Vec<u8>,
}

impl Body {
    pub fn new(signature: Signature) -> Body {
        Body { signature, locals: Vec::new(), code: Vec::new() }
    }

    /// A new local, which starts as zero.
    pub fn local(&mut self, ty: ValType) -> u32 {
        self.locals.push(ty);
        (self.signature.parameters() + self.locals.len() - 1) as u32
    }

    pub fn emit(&mut self, instructions: &[Instruction<'_>]) {
        for instruction in instructions {
            instruction.encode(&mut self.code);
        }
    }

    /// Calls one of the program's functions with what is on the stack.
    pub fn call(&mut self, function: usize, signature: Signature) {
        self.emit(&[word(function), Instruction::CallIndirect { type_index: signature as u32, table_index: 0 }]);
    }

    /// Whether a browser would refuse it for its number of locals.
    pub fn is_too_large(&self) -> bool {
        self.signature.parameters() + self.locals.len() > MOST_LOCALS
    }

    fn into_module(mut self) -> Vec<u8> {
        let mut types = TypeSection::new();
        for (parameters, results) in Signature::TYPES {
            types.ty().function(parameters.iter().copied(), results.iter().copied());
        }
        let memory = MemoryType { minimum: 0, maximum: None, memory64: false, shared: false, page_size_log2: None };
        let table =
            TableType { element_type: RefType::FUNCREF, table64: false, minimum: 0, maximum: None, shared: false };
        self.emit(&[Instruction::End]);
        let mut function = Function::new_with_locals_types(self.locals);
        function.raw(self.code);
        let mut module = Module::new();
        module
            .section(&types)
            .section(ImportSection::new().import("host", "memory", memory).import("host", "table", table))
            .section(FunctionSection::new().function(self.signature as u32))
            .section(ExportSection::new().export("entry", ExportKind::Func, 0))
            .section(CodeSection::new().function(&function));
        module.finish()
    }

    /// Has the browser compile it.
    pub fn install(self) -> Result<Installed, Error> {
        let place = install(&self.into_module());
        place.map(Installed).map_err(|cause| Error::code(String::from(Object::from(cause).to_string())))
    }
}

thread_local! {
    /// The places in the table whose functions have been dropped.
    static VACANT: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) };
}

fn install(bytes: &[u8]) -> Result<u32, JsValue> {
    let table: WebAssembly::Table = wasm_bindgen::function_table().unchecked_into();
    let (imports, host) = (Object::new(), Object::new());
    Reflect::set(&host, &"memory".into(), &wasm_bindgen::memory())?;
    Reflect::set(&host, &"table".into(), &table)?;
    Reflect::set(&imports, &"host".into(), &host)?;
    let module = WebAssembly::Module::new(&js_sys::Uint8Array::from(bytes))?;
    let entry = Reflect::get(&WebAssembly::Instance::new(&module, &imports)?.exports(), &"entry".into())?;
    let place = VACANT.with_borrow_mut(Vec::pop).map_or_else(|| table.grow(1), Ok)?;
    table.set(place, entry.unchecked_ref())?;
    Ok(place)
}

/// A function's place in the table. The browser frees its code once another has taken that.
pub(crate) struct Installed(u32);

impl Installed {
    /// What a pointer to it holds.
    pub fn entry(&self) -> usize {
        self.0 as usize
    }
}

impl Drop for Installed {
    fn drop(&mut self) {
        VACANT.with_borrow_mut(|vacant| vacant.push(self.0));
    }
}
