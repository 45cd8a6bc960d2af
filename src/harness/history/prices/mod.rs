//! Finds the price of a call whose harness recorded only its tokens.

pub mod catalogue;
pub mod price;
mod spelling;
mod table;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};

use self::catalogue::{Catalogue, Listed};
use self::price::Price;
use super::charge::{Charge, Speed};
use crate::base::config;

/// Its ids name a region, and have that region's price.
const BEDROCK: &str = "amazon-bedrock";
/// Names for servers on the user's own machine. What a cloud asks for the same model does not apply there.
const LOCAL_PROVIDERS: [&str; 3] = ["ollama", "lmstudio", "oss"];

#[derive(Default)]
pub struct Prices {
    pub catalogue: Catalogue,
    /// By `provider/id` or by id alone.
    pub configured: BTreeMap<String, config::Price>,
    /// The models that their harness records as free only because nobody has given it their price.
    pub costless: HashSet<String>,
}

impl Prices {
    /// What its harness says that it cost, if that can be believed.
    pub fn recorded(&self, model: &str, charge: &Charge) -> Option<f64> {
        charge.cost.filter(|cost| *cost != 0.0 || charge.amount() == 0 || !self.costless.contains(model))
    }

    /// `model` is `provider/id`. `makers` are the providers whose prices stand for its harness's models; without any,
    /// only a configured price applies.
    pub fn find(&self, model: &str, speed: Speed, makers: &[&str]) -> Option<Price> {
        let (provider, id) = model.split_once('/').unwrap_or(("", model));
        let (spellings, name) = (spelling::of(id), spelling::plain_name(id));
        let configured = |speed: Speed| {
            let keys = spellings.iter().flat_map(|id| [format!("{provider}/{id}"), id.to_string()]);
            let own = keys.into_iter().find_map(|key| self.configured.get(&(key + speed.suffix())))?;
            Some(Price::new([own.input, own.output, own.cache_read, own.cache_write]))
        };
        let listed = || {
            (!makers.is_empty() && !model.split('/').any(|part| LOCAL_PROVIDERS.contains(&part)))
                .then_some(())?;
            let listings = self.catalogue.listings_of(&name);
            let at = |provider: &str, id: &str| {
                listings.iter().find(|one| one.provider == provider && one.id == id)
            };
            let providers = || [provider].into_iter().chain(makers.iter().copied()).chain([BEDROCK]);
            let by_id = spellings.iter().find_map(|id| providers().find_map(|provider| at(provider, id)));
            let by_name = || listings.iter().find(|one| makers.contains(&one.provider.as_str()));
            let own = by_id.or_else(by_name).map(|one| one.price.clone());
            // A dated id may have had a price of its own.
            let of_date = spellings.iter().filter(|id| **id != name).find_map(|id| table::retired(id));
            let price =
                of_date.or(own).or_else(|| table::retired(&name)).or_else(|| most_usual(&listings))?;
            Some(table::with_long_context(&name, price))
        };
        configured(speed).or_else(|| {
            let standard = configured(Speed::Standard).or_else(listed)?;
            // What is free stays free at any speed.
            let factor = table::factor(&name, speed).or((standard == Price::default()).then_some(1.0))?;
            Some(standard.times(factor))
        })
    }
}

/// Resellers ask the maker's price more often than any other. Of two that are as usual, the higher is the safer.
fn most_usual(listings: &[Listed]) -> Option<Price> {
    let votes = |price: &Price| {
        listings
            .iter()
            .filter(|one| (one.price.input, one.price.output) == (price.input, price.output))
            .count()
    };
    let prices = listings.iter().map(|one| &one.price);
    prices
        .max_by(|a, b| votes(a).cmp(&votes(b)).then((a.input + a.output).total_cmp(&(b.input + b.output))))
        .cloned()
}
