//! Questions for the person at the terminal. Escape answers None.

use std::io::{self, IsTerminal};

use dialoguer::console::Term;
use dialoguer::theme::{ColorfulTheme, SimpleTheme, Theme};
use dialoguer::{Confirm, FuzzySelect, Input};

use crate::base::error::{Error, Result};
use crate::base::{streams, text};

pub fn is_possible() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub async fn select(title: &str, items: &[String]) -> Result<Option<usize>> {
    let width = usize::from(Term::stderr().size().1).saturating_sub(3);
    let items = items.iter().map(|item| text::fit(&text::one_line(item), width).into_owned());
    ask(title, |theme| {
        FuzzySelect::with_theme(theme)
            .with_prompt(title)
            .items(items)
            .default(0)
            .max_length(15)
            .interact_opt()
    })
    .await
}

pub async fn confirm(title: &str) -> Result<bool> {
    let answer =
        ask(title, |theme| Confirm::with_theme(theme).with_prompt(title).default(false).interact_opt()).await;
    answer.map(|answer| answer == Some(true))
}

pub async fn input(title: &str) -> Result<String> {
    ask(title, |theme| Input::with_theme(theme).with_prompt(title).allow_empty(true).interact_text()).await
}

async fn ask<T>(title: &str, question: impl FnOnce(&dyn Theme) -> dialoguer::Result<T>) -> Result<T> {
    if !is_possible() {
        return Err(Error::failed(format!("cannot ask \"{title}\" without a terminal")));
    }
    super::progress(None);
    let answer = match streams::stderr().has_colour {
        true => question(&ColorfulTheme::default()),
        false => question(&SimpleTheme),
    };
    let _ = Term::stderr().show_cursor();
    match answer {
        Ok(answer) => Ok(answer),
        // The library has raised SIGINT for Ctrl+C, and that ends the program.
        Err(dialoguer::Error::IO(error)) if error.kind() == io::ErrorKind::Interrupted => {
            std::future::pending().await
        }
        Err(error) => Err(Error::failed(format!("cannot ask \"{title}\": {error}"))),
    }
}
