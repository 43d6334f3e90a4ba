//! The steps toward a team, in order.

use trommel_search::Error;

use crate::contest::{Contender, Contest};
use crate::member::{Appraiser, Member};
use crate::scouts::{Errand, Scouts};
use crate::tree::Reach;
use crate::{By, SharedBoard};

/// The builds that each member first lists, and the branches of the first tree. They take turns and grow by these factors,
/// so that a better team narrows the gap before much is listed within it.
const FIRST_LIST: usize = 2000;
const FIRST_TREE: usize = 50;
const LIST_GROWTH: usize = 8;
const TREE_GROWTH: usize = 2;
/// The most builds that all members list together. They take about 300 MB.
const MOST_LISTED: usize = 2_000_000;

pub(crate) async fn solve(members: Vec<Member<'_>>, by: By, scouts: Scouts, board: SharedBoard) -> Result<(), Error> {
    let all: Vec<_> = members.iter().collect();
    let earlier = board.lock().standing.clone();
    let mut alone = earlier.alone;
    if alone.is_empty() {
        let errands: Vec<_> = members.iter().map(|member| best_without(member, &[])).collect();
        alone = match scouts
            .run(&errands)
            .await?
            .iter()
            .enumerate()
            .map(|(place, it)| it.first().copied().ok_or(place))
            .collect()
        {
            Ok(alone) => alone,
            Err(place) => {
                board.lock().standing.unserved = vec![place];
                return Ok(());
            }
        };
    }
    let contenders = members.iter().zip(&alone).map(|(member, &alone)| contender(member, alone, by, &scouts));
    let contenders = contenders.collect::<Result<Vec<_>, _>>()?;
    board.lock().standing.alone = alone;
    let team = match by {
        _ if !earlier.team.is_empty() => Ok(earlier.team),
        By::Priority => in_turn(&all, &scouts).await?.map_err(|place| vec![place]),
        By::Total | By::Share => match any_team(&all, &scouts).await? {
            Some(team) => Ok(team),
            None => Err(unserved(&all, &scouts).await?),
        },
    };
    let team = match team {
        Ok(team) => team,
        Err(unserved) => {
            board.lock().standing.unserved = unserved;
            return Ok(());
        }
    };
    board.lock().standing.team.clone_from(&team);
    if by == By::Priority {
        return Ok(());
    }
    let mut contest = Contest { board: Some(&board), ..Contest::new(contenders, &scouts, Some(&team)) };
    if contest.team.len() < team.len() {
        return Err(Error::Question(
            "a team's sum needs finite scores, and a member is left with an infinite one".to_owned(),
        ));
    }
    if !earlier.prices.is_empty() {
        let mut prices = contest.proof.prices.clone();
        for (row, price) in earlier.prices {
            *prices.get_mut(row as usize).filter(|_| price >= 0.0).ok_or(Error::ForeignSnapshot)? = price;
        }
        contest.try_prices(prices).await?;
    }
    best_team(&mut contest).await
}

fn best_without(member: &Member<'_>, taken: &[u32]) -> Errand {
    Errand { problem: member.without(taken), wanted: 1, known: Vec::new() }
}

/// A member whose best result alone has this number.
fn contender<'c>(member: &'c Member<'c>, alone: u128, by: By, scouts: &Scouts) -> Result<Contender<'c>, Error> {
    let mut appraiser = Appraiser::new(member, scouts.compiler());
    let alone = appraiser.score(&member.problem.space.positions(alone));
    let (name, score) = (member.name, alone * member.unit);
    if !alone.is_finite() {
        return Err(Error::Question(format!("a team's sum needs finite scores, and {name} reaches {score} alone")));
    }
    if by == By::Share && alone <= 0.0 {
        let cause =
            format!("a share needs a positive score alone, and that of {name} is {score}; go by total or priority");
        return Err(Error::Question(cause));
    }
    let factor = member.sign() * member.weight * if by == By::Share { alone.recip() } else { member.unit };
    Ok(Contender { member, appraiser, factor, alone })
}

/// The team in which each takes its best from what is left, or else the place of the first who is left without.
async fn in_turn(members: &[&Member<'_>], scouts: &Scouts) -> Result<Result<Vec<u128>, usize>, Error> {
    let (mut team, mut taken, mut rows) = (Vec::new(), Vec::new(), Vec::new());
    for (place, member) in members.iter().enumerate() {
        let Some(&number) = scouts.run(&[best_without(member, &taken)]).await?[0].first() else {
            return Ok(Err(place));
        };
        member.rows_at(&member.problem.space.positions(number), &mut rows);
        taken.extend(&rows);
        team.push(number);
    }
    Ok(Ok(team))
}

/// Some team of these members, if there is one.
async fn any_team<'c>(members: &[&'c Member<'c>], scouts: &'c Scouts) -> Result<Option<Vec<u128>>, Error> {
    if let Ok(team) = in_turn(members, scouts).await? {
        return Ok(Some(team));
    }
    let indifferent = |&member: &&'c Member<'c>| Contender {
        member,
        appraiser: Appraiser::new(member, scouts.compiler()),
        factor: 0.0,
        alone: 0.0,
    };
    let mut contest = Contest::new(members.iter().map(indifferent).collect(), scouts, None);
    contest.tune_prices().await?;
    contest.branch(Reach::Pool, FIRST_TREE).await?;
    contest.branch(Reach::All, usize::MAX).await?;
    Ok(Some(contest.numbers()).filter(|team| !team.is_empty()))
}

/// Of members who have no team, the places of some who have none either, but would without any one of them.
async fn unserved<'c>(members: &[&'c Member<'c>], scouts: &'c Scouts) -> Result<Vec<usize>, Error> {
    let mut places: Vec<_> = (0..members.len()).collect();
    for left_out in (0..members.len()).rev() {
        let others: Vec<_> = places.iter().copied().filter(|&place| place != left_out).collect();
        if any_team(&others.iter().map(|&place| members[place]).collect::<Vec<_>>(), scouts).await?.is_none() {
            places = others;
        }
    }
    Ok(places)
}

/// Improves the team of a contest until it is proved to be the best.
async fn best_team(contest: &mut Contest<'_>) -> Result<(), Error> {
    let members = contest.contenders.len();
    let unlisted = |contest: &Contest<'_>| (0..members).filter(|&member| !contest.is_listed(member)).count();
    contest.tune_prices().await?;
    let (mut wanted, mut listed, mut branches) = (FIRST_LIST, 0, FIRST_TREE);
    loop {
        let is_exhausted = unlisted(contest) > 0 && contest.branch(Reach::Pool, branches).await?;
        let Some(room) = contest.scouts.most_listed(MOST_LISTED).checked_div(unlisted(contest)) else {
            return if is_exhausted { Ok(()) } else { contest.branch(Reach::Pool, usize::MAX).await.map(drop) };
        };
        if room <= 2 * listed {
            contest.branch(Reach::Pool, usize::MAX).await?;
            return if unlisted(contest) == 0 {
                Ok(())
            } else {
                contest.branch(Reach::All, usize::MAX).await.map(drop)
            };
        }
        listed = wanted.min(room);
        contest.list(listed).await?;
        (wanted, branches) = (LIST_GROWTH * wanted, TREE_GROWTH * branches);
    }
}
