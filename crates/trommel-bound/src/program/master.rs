//! The master problem of column generation: the best mixture of the corners found so far. Its dual values are the
//! multipliers at which to look for the next corner. Any multipliers give a sound bound, so nothing here must be exact.
//!
//! It maximises `level - PENALTY * excess`, where each aim reaches `level` and each other row reaches `-excess`, by the
//! revised simplex method with a dense inverse.

/// What breaking a row by its whole span costs, where an aim spans about 1. It caps the multipliers.
const PENALTY: f64 = 1e4;
/// Smaller gains and pivots are rounding.
const NEGLIGIBLE: f64 = 1e-9;
/// The pivots for each row after which it is taken to be cycling.
const MOST_PIVOTS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Variable {
    /// It may have either sign, and so never leaves the basis.
    Level,
    Excess,
    /// That of a row.
    Slack(usize),
    /// The share of a corner in the mixture.
    Share(usize),
}

#[derive(Default)]
pub(super) struct Master {
    is_aim: Vec<bool>,
    /// The value of each row, corner after corner.
    corners: Vec<f64>,
    /// There is an equation for each row, and a last one by which the shares add up to 1.
    basis: Vec<Variable>,
    /// The inverse of the basis, equation after equation. Its last column holds the values of the basic variables.
    inverse: Vec<f64>,
    /// The multiplier of each row, and then the value of the mixture.
    duals: Vec<f64>,
    entering: Vec<f64>,
    column: Vec<f64>,
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl Master {
    /// Starts with no corner, for rows of which at least one is an aim.
    pub fn start(&mut self, is_aim: impl Iterator<Item = bool>) {
        self.is_aim.clear();
        self.is_aim.extend(is_aim);
        self.corners.clear();
    }

    /// Takes the value of each row at another corner.
    pub fn add(&mut self, values: impl Iterator<Item = f64>) {
        self.corners.extend(values);
        if self.corners.len() == self.is_aim.len() {
            self.find_first_basis();
        }
    }

    pub fn multipliers(&self) -> &[f64] {
        &self.duals[..self.is_aim.len()]
    }

    /// The corners of the mixture, each with its share.
    pub fn mixture(&self) -> impl Iterator<Item = (usize, f64)> {
        let values = self.inverse.chunks(self.basis.len()).map(|equation| equation[equation.len() - 1]);
        let share =
            |(&variable, value)| if let Variable::Share(corner) = variable { Some((corner, value)) } else { None };
        self.basis.iter().zip(values).filter_map(share)
    }

    /// The first corner alone, with the level of its lowest aim and the excess of its most broken row.
    fn find_first_basis(&mut self) {
        let rows = self.is_aim.len();
        self.basis.clear();
        self.basis.extend((0..=rows).map(Variable::Slack));
        self.inverse.clear();
        self.inverse.extend((0..(rows + 1) * (rows + 1)).map(|place| f64::from(place % (rows + 2) == 0)));
        self.express(Variable::Share(0));
        self.pivot(Variable::Share(0), rows);
        for (variable, among_aims) in [(Variable::Level, true), (Variable::Excess, false)] {
            let own = (0..rows).filter(|&row| self.is_aim[row] == among_aims);
            let lowest = own.min_by(|&a, &b| self.corners[a].total_cmp(&self.corners[b]));
            if let Some(row) = lowest.filter(|&row| among_aims || self.corners[row] < 0.0) {
                self.express(variable);
                self.pivot(variable, row);
            }
        }
    }

    /// Finds the best mixture, and returns its value.
    pub fn solve(&mut self) -> f64 {
        let rows = self.is_aim.len();
        for _ in 0..MOST_PIVOTS * self.basis.len() {
            self.find_duals();
            let Some(variable) = self.most_gainful() else { break };
            self.express(variable);
            let ratio = |row: usize| self.inverse[row * (rows + 1) + rows].max(0.0) / self.entering[row];
            let blocking =
                (0..=rows).filter(|&row| self.basis[row] != Variable::Level && self.entering[row] > NEGLIGIBLE);
            let Some(row) = blocking.min_by(|&a, &b| ratio(a).total_cmp(&ratio(b))) else { break };
            self.pivot(variable, row);
        }
        for dual in &mut self.duals[..rows] {
            *dual = if dual.is_finite() { dual.max(0.0) } else { 0.0 };
        }
        self.duals[rows]
    }

    fn find_duals(&mut self) {
        self.duals.clear();
        self.duals.resize(self.basis.len(), 0.0);
        for (variable, equation) in self.basis.iter().zip(self.inverse.chunks(self.basis.len())) {
            let gain = match variable {
                Variable::Level => 1.0,
                Variable::Excess => -PENALTY,
                Variable::Slack(_) | Variable::Share(_) => continue,
            };
            self.duals.iter_mut().zip(equation).for_each(|(dual, entry)| *dual += gain * entry);
        }
    }

    fn most_gainful(&self) -> Option<Variable> {
        let rows = self.is_aim.len();
        let prices: f64 = self.duals.iter().zip(&self.is_aim).filter(|(_, is_aim)| !**is_aim).map(|it| it.0).sum();
        let slacks = (0..rows).map(|row| (Variable::Slack(row), -self.duals[row]));
        let share = |(corner, values)| (Variable::Share(corner), dot(values, &self.duals) - self.duals[rows]);
        let gains = slacks
            .chain(self.corners.chunks(rows).enumerate().map(share))
            .chain([(Variable::Excess, prices - PENALTY)]);
        gains.filter(|(_, gain)| *gain > NEGLIGIBLE).max_by(|a, b| a.1.total_cmp(&b.1)).map(|(variable, _)| variable)
    }

    /// Writes a variable's column in terms of the basis.
    fn express(&mut self, variable: Variable) {
        let rows = self.is_aim.len();
        self.column.clear();
        self.column.extend((0..rows).map(|row| match variable {
            Variable::Level => f64::from(self.is_aim[row]),
            Variable::Excess => -f64::from(!self.is_aim[row]),
            Variable::Slack(own) => f64::from(row == own),
            Variable::Share(corner) => -self.corners[corner * rows + row],
        }));
        self.column.push(f64::from(matches!(variable, Variable::Share(_))));
        self.entering.clear();
        self.entering.extend(self.inverse.chunks(rows + 1).map(|equation| dot(equation, &self.column)));
    }

    /// Puts the variable that was last expressed in the place of an equation's basic one.
    fn pivot(&mut self, variable: Variable, row: usize) {
        let size = self.basis.len();
        let scale = self.entering[row].recip();
        self.column.clear();
        self.column.extend(self.inverse[row * size..][..size].iter().map(|entry| entry * scale));
        for (equation, factor) in self.inverse.chunks_mut(size).zip(&self.entering) {
            equation.iter_mut().zip(&self.column).for_each(|(entry, own)| *entry -= factor * own);
        }
        self.inverse[row * size..][..size].copy_from_slice(&self.column);
        self.basis[row] = variable;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_the_best_mixture_and_the_price_of_a_limit() {
        let mut master = Master::default();
        master.start([true, false].into_iter());
        // A score, and a limit that the best corner breaks.
        for corner in [[1.0, -1.0], [0.0, 3.0], [0.7, 0.5]] {
            master.add(corner.into_iter());
        }
        assert!((master.solve() - 0.8).abs() < 1e-12);
        assert!((master.multipliers()[1] - 0.2).abs() < 1e-12);
        let shares: Vec<_> = master.mixture().map(|(corner, share)| (corner, (3.0 * share).round())).collect();
        assert!(shares.len() == 2 && shares.contains(&(0, 1.0)) && shares.contains(&(2, 2.0)), "{shares:?}");
    }
}
