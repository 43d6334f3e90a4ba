// The nearest whole number, and of two the even one.
fn nearest_f64(a: f64) -> f64 {
    let whole = select(floor(a), ceil(a), a < 0.0);
    let rest = abs(a - whole);
    let is_odd = floor(whole * 0.5) != whole * 0.5;
    return select(whole, whole + select(f64(1), f64(-1), a < 0.0), rest > 0.5 || (rest == 0.5 && is_odd));
}
