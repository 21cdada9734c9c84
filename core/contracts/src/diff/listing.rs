//! Which of the differences under a body are listed, so that a web of schemas gives a list that can be read.

use super::change::Level;
use super::schemas::{Comparer, Difference, Step};

/// Of one body or parameter, for each level.
const MOST_CHANGES: usize = 100;
/// Of those, the ones that are listed however often other bodies have listed them.
const ALWAYS_LISTED: usize = 10;
/// Past those, a schema's differences are listed at no more places than this in the whole definition.
const MOST_REPEATS: usize = 10;
/// A schema that one body holds in several places is reached at this many of them, and deep down at one.
const MOST_PLACES: u8 = 4;
const SHALLOW: usize = 4;

/// The differences of one level under one body, the shallowest first.
pub(super) struct Listing<'a> {
    pub level: Level,
    pub listed: Vec<(Vec<Step<'a>>, Difference<'a>)>,
    /// How many others there are.
    pub more: usize,
}

/// A pair of schemas at one place of a body.
struct Reached<'a> {
    pair: usize,
    depth: usize,
    /// The position of the place that holds it, and the way from there.
    from: Option<(usize, Step<'a>)>,
}

/// From a place up to the body itself.
fn upwards<'p, 'a>(places: &'p [Reached<'a>], start: usize) -> impl Iterator<Item = &'p Reached<'a>> {
    std::iter::successors(places.get(start), |place| places.get(place.from?.0))
}

impl<'a> Comparer<'a> {
    pub(super) fn listings(&mut self, root: usize) -> [Listing<'a>; 2] {
        let places = self.places_under(root);
        let mut listings =
            [Level::Breaking, Level::NonBreaking].map(|level| Listing { level, listed: Vec::new(), more: 0 });
        for (position, place) in places.iter().enumerate() {
            let pair = &mut self.compared[place.pair];
            let most = if pair.times_listed < MOST_REPEATS { MOST_CHANGES } else { ALWAYS_LISTED };
            let mut is_listed = false;
            for difference in &pair.own {
                let listing = &mut listings[usize::from(difference.level == Level::NonBreaking)];
                if listing.listed.len() >= most {
                    listing.more += 1;
                    continue;
                }
                let mut path: Vec<Step> =
                    upwards(&places, position).filter_map(|own| Some(own.from?.1)).collect();
                path.reverse();
                listing.listed.push((path, difference.clone()));
                is_listed = true;
            }
            pair.times_listed += usize::from(is_listed);
        }
        listings
    }

    /// Those that lead to a difference, breadth first.
    fn places_under(&self, root: usize) -> Vec<Reached<'a>> {
        if !self.compared[root].leads_to_difference {
            return Vec::new();
        }
        let mut places = vec![Reached { pair: root, depth: 0, from: None }];
        let mut visits = vec![0; self.compared.len()];
        visits[root] = MOST_PLACES;
        let mut next = 0;
        while let Some(&Reached { pair, depth, .. }) = places.get(next) {
            for &(step, inner) in &self.compared[pair].inner {
                let may_repeat = || {
                    depth < SHALLOW
                        && visits[inner] < MOST_PLACES
                        && upwards(&places, next).all(|own| own.pair != inner)
                };
                if self.compared[inner].leads_to_difference && (visits[inner] == 0 || may_repeat()) {
                    visits[inner] += 1;
                    places.push(Reached { pair: inner, depth: depth + 1, from: Some((next, step)) });
                }
            }
            next += 1;
        }
        places
    }
}
