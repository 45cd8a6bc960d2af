//! Pi's prices, by each model's plain name.
//!
//! It is text with one line for each price. A command needs only a few, and parsing all of them would take as long as
//! the rest of a `pix stats`.

use std::collections::BTreeMap;

use memchr::memmem;
use serde_json::json;

use super::price::Price;
use super::spelling;

/// Each line has a plain name, a tab, and a `Listed` as JSON. A line break stands before each.
#[derive(Default)]
pub struct Catalogue(pub String);

#[derive(serde::Deserialize)]
pub(super) struct Listed {
    pub provider: String,
    pub id: String,
    pub price: Price,
}

impl Catalogue {
    /// From prices by `provider/id`. It has zeros where it knows no price, and those are left out.
    pub fn new(prices: BTreeMap<String, Price>) -> Self {
        let line = |(model, price): (String, Price)| {
            let (provider, id) = model.split_once('/').filter(|_| price.input + price.output > 0.0)?;
            Some(format!("{}{}", start_of_line(&spelling::plain_name(id)), json!([provider, id, price])))
        };
        Self(prices.into_iter().filter_map(line).collect())
    }

    pub(super) fn listings_of(&self, name: &str) -> Vec<Listed> {
        let start = start_of_line(name);
        let listed = |at: usize| serde_json::from_str(self.0[at + start.len()..].lines().next()?).ok();
        memmem::find_iter(self.0.as_bytes(), &start).filter_map(listed).collect()
    }
}

fn start_of_line(name: &str) -> String {
    format!("\n{}\t", name.escape_default())
}
