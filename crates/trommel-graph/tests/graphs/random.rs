//! Seeded random graphs, whose threads branch, loop and return each in their own way. `TROMMEL_SEEDS=A..B` tries
//! others.
//!
//! Floats stay small multiples of a quarter, so that no rounding can turn a branch and all back ends agree exactly.

use fastrand::Rng;

use crate::*;

const THREADS: usize = 45;
const VARIABLES: &str = "var a:int b:int v:float3 small:array<int,4> large:array<int,40> dice:prng";

struct Writer {
    random: Rng,
    text: String,
    nodes: usize,
    /// The ints that may be named.
    ints: Vec<String>,
    may_call: bool,
}

impl Writer {
    fn node(&mut self, text: String) -> String {
        self.nodes += 1;
        self.text += &format!("n{} {text}\n", self.nodes);
        format!("n{}", self.nodes)
    }

    fn int(&mut self, depth: u32) -> String {
        let text = match if depth == 0 { 0 } else { self.random.u8(..9) } {
            0 | 1 => return self.random.choice(&self.ints).unwrap().clone(),
            2 | 3 => format!(
                "math_{} a={} b={}",
                self.random.choice(["add", "sub", "mul", "div", "mod"]).unwrap(),
                self.int(depth - 1),
                self.int(depth - 1)
            ),
            4 => format!("math_mod a={} b={}", self.int(depth - 1), self.random.u8(2..50)),
            5 => format!(
                "array_extract array={} index={}",
                self.random.choice(["small", "large"]).unwrap(),
                self.int(depth - 1)
            ),
            6 => format!("buffer_load buffer=given index={}", self.int(depth - 1)),
            7 => format!("static_cast_int val={}", self.condition(depth - 1)),
            _ => format!("static_cast_int val={}.y", self.vector(depth - 1)),
        };
        self.node(text)
    }

    fn small(&mut self, depth: u32, most: u8) -> String {
        let text = format!("math_mod a={} b={most}", self.int(depth));
        self.node(text)
    }

    fn vector(&mut self, depth: u32) -> String {
        let text = match if depth == 0 { 0 } else { self.random.u8(..4) } {
            0 => return "v".to_owned(),
            1 => format!("float3 x={} yz={}.zx", self.small(depth - 1, 9), self.vector(depth - 1)),
            2 => format!(
                "math_{} a={} b={}",
                self.random.choice(["add", "sub", "min", "max"]).unwrap(),
                self.vector(depth - 1),
                self.vector(depth - 1)
            ),
            _ => {
                let whole = format!(
                    "math_{} val={}",
                    self.random.choice(["floor", "ceil", "round", "trunc", "sign"]).unwrap(),
                    self.vector(depth - 1)
                );
                format!("math_mad a={} b=0.25 c={}", self.node(whole), self.small(depth - 1, 5))
            }
        };
        self.node(text)
    }

    fn condition(&mut self, depth: u32) -> String {
        let text = format!(
            "math_{} a={} b={}",
            self.random.choice(["lt", "ge", "eq", "neq"]).unwrap(),
            self.small(depth, 5),
            self.small(depth, 3)
        );
        self.node(text)
    }

    /// Some statements that lead to `next`. It gives the first.
    fn chain(&mut self, depth: u32, mut next: String) -> String {
        for _ in 0..self.random.u8(1..4) {
            let variable = self.random.choice(["a", "b"]).unwrap();
            let text = match self.random.u8(..if depth == 0 { 6 } else { 11 }) {
                0 | 1 => format!("var_set var={variable} val={} exec_out={next}", self.int(3)),
                2 => {
                    let held = format!("math_clamp val={} min=-99 max=99", self.vector(2));
                    format!("var_set var=v val={} exec_out={next}", self.node(held))
                }
                3 => format!(
                    "array_set array={} index={} value={} exec_out={next}",
                    self.random.choice(["small", "large"]).unwrap(),
                    self.int(1),
                    self.int(2)
                ),
                4 | 5 => {
                    let call = format!("call_func func=helper args={{\"n\":\"{}\"}}", self.int(1));
                    let call = if self.may_call && self.random.bool() {
                        call
                    } else {
                        "prng_next prng=dice type=int min=-3 max=30".to_owned()
                    };
                    let keep = self.node(format!("var_set var={variable} val=n{} exec_out={next}", self.nodes + 2));
                    format!("{call} exec_out={keep}")
                }
                6..=8 => {
                    let leave = format!("func_return val={}", self.int(1));
                    let ends = [next.clone(), if self.random.u8(..5) == 0 { self.node(leave) } else { next.clone() }];
                    let [yes, no] =
                        ends.map(|end| if self.random.u8(..4) == 0 { end } else { self.chain(depth - 1, end) });
                    format!("flow_branch cond={} exec_true={yes} exec_false={no}", self.condition(1))
                }
                _ => {
                    let count = if self.random.bool() { self.small(1, 6) } else { "3".to_owned() };
                    let name = format!("loop{}", self.nodes);
                    let counter = self.node(format!("loop_index loop={name}"));
                    self.ints.push(counter);
                    let body = self.chain(depth - 1, "nowhere".to_owned());
                    self.ints.pop();
                    self.text += &format!("{name} flow_loop count={count} exec_body={body} exec_completed={next}\n");
                    next = name;
                    continue;
                }
            };
            next = self.node(text);
        }
        next
    }
}

fn random_function(id: &str, seed: u64, may_call: bool) -> Json {
    let ints = ["a", "b", "n", "n", "same", "same"].map(str::to_owned).to_vec();
    let mut writer =
        Writer { random: Rng::with_seed(seed), text: format!("in n:int; {VARIABLES}\n"), nodes: 0, ints, may_call };
    writer.chain(3, "done".to_owned());
    let ending = "x array_extract array=large index=3; y array_extract array=small index=1; z static_cast_int val=v.x; mixed int4 x=a y=b z=x w=y
        weights int4 x=1 y=31 z=961 w=z; sum vec_dot a=mixed b=weights; done func_return val=sum";
    function(id, "cpu", &(writer.text + ending))
}

#[test]
fn random_graphs_agree_on_every_back_end() {
    let seeds = std::env::var("TROMMEL_SEEDS").unwrap_or("0..40".to_owned());
    let [first, end] = [0, 1].map(|side| seeds.split("..").nth(side).unwrap().parse::<u64>().unwrap());
    let mut varied = 0;
    for seed in first..end {
        let each = shader(
            "each",
            "id builtin_get name=global_invocation_id; call call_func func=work args={\"n\":\"id.x\"}; put buffer_store buffer=threads index=id.x value=call",
        );
        let main = format!("fill flow_loop count={THREADS} exec_body=give; i loop_index loop=fill; square math_mul a=i b=i; odd math_mod a=square b=17; whole int val=odd
            give buffer_store buffer=given index=i value=whole; go cmd_dispatch func=each threads={THREADS}
            again flow_loop count={THREADS} exec_body=call; j loop_index loop=again; call call_func func=work args={{\"n\":\"j\"}} exec_out=put
            put buffer_store buffer=host index=j value=call");
        let functions = [each, random_function("work", seed, true), random_function("helper", !seed, false)];
        let json = document(&main, &functions, &["given", "threads", "host"].map(|id| buffer(id, "int", THREADS)));
        let json = with(json, "inputs", serde_json::json!([{"id": "same", "type": "int", "default": seed % 7}]));
        let wanted = contents(&mut run(&json, &Options::new(Backend::Reference)), "host");
        varied += u64::from(wanted.iter().any(|&value| value != wanted[0]));
        for options in backends() {
            let mut program = run(&json, &options);
            for id in ["host", "threads"] {
                assert_close(&contents(&mut program, id), &wanted, 0.0, (seed, id, &options));
            }
        }
    }
    assert!(varied > (end - first) / 3);
}
