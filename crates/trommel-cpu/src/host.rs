//! The whole of the host's interface to generated code: one function, for the rare ops that are done lane by lane.

use trommel_ir::{Op, Type, Value};

/// An op whose operands lie in four cells of the frame, two words each. Its result replaces the first.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HostOp {
    pub op: Op,
    pub ty: Type,
    pub to: Type,
    pub first_cell: usize,
    pub lanes: usize,
}

impl HostOp {
    pub const CELLS: usize = 4;

    fn apply(&self, cells: &mut [u32]) {
        for lane in 0..self.lanes {
            let [a, b] = [0, 2].map(|cell| [cell, cell + 1].map(|cell| cells[cell * self.lanes + lane]));
            let long = |words: [u32; 2]| u64::from(words[1]) << 32 | u64::from(words[0]);
            let result = if (self.op, self.ty) == (Op::Div, Type::U64) {
                long(a) / long(b).max(1)
            } else {
                let operands = [a, b, b].map(|words| Value::from_words(self.ty, &words[..self.ty.words()]));
                let mut words = self.op.eval(self.ty, self.to, operands).to_words(self.to);
                long([(); 2].map(|()| words.next().unwrap_or_default()))
            };
            (cells[lane], cells[self.lanes + lane]) = (result as u32, (result >> 32) as u32);
        }
    }
}

/// What generated code calls.
///
/// # Safety
/// `frame` must be the frame of a running routine whose program holds `op`.
#[expect(unsafe_code, reason = "generated code hands over a bare pointer")]
pub(crate) unsafe extern "C" fn call(op: &HostOp, frame: *mut u32) {
    // SAFETY: the program reserved these cells in the frame, and its code is suspended in this call.
    op.apply(unsafe { std::slice::from_raw_parts_mut(frame.add(op.first_cell * op.lanes), HostOp::CELLS * op.lanes) });
}
