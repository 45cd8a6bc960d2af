//! Picks the layer that applies: to a window, to this process, or to a new session.

use std::env;
use std::rc::Rc;

use rustix::process::Signal;

use super::environment::WINDOW_VARIABLE;
use super::headless::Headless;
use super::layer::{Layer, State};
use super::terminal::{HEADLESS, TMUX, Terminal};
use super::tmux::{self, Tmux};
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::text;

pub const AUTO: &str = "auto";
pub const RESERVED: [&str; 3] = [TMUX, HEADLESS, AUTO];

type FromPlugins = Box<dyn Fn() -> Vec<Rc<dyn Layer>>>;

pub struct Layers {
    pub paths: Paths,
    /// `[window] layer`
    pub configured: Option<String>,
    /// Highest precedence first. It loads plugins, so it is only called when the built-in layers do not apply.
    pub from_plugins: FromPlugins,
}

/// This process's window, as far as that can be told without plugins.
pub fn built_in_terminal() -> Terminal {
    let opened_by_pix = || serde_json::from_str(&env::var(WINDOW_VARIABLE).ok()?).ok();
    Tmux.detect().or_else(opened_by_pix).unwrap_or_default().and(Terminal::from_variables())
}

/// Whether a person could see this process's window. Only tmux can tell that nobody is attached.
pub async fn has_viewer() -> Result<bool> {
    match tmux::pane::Pane::of_this_process() {
        Some(pane) => pane.has_client().await,
        None => Ok(built_in_terminal().layer() != Some(HEADLESS)),
    }
}

/// Whether this process's window is on screen. Only tmux can tell.
pub async fn is_visible() -> Result<Option<bool>> {
    let Some(pane) = tmux::pane::Pane::of_this_process() else { return Ok(None) };
    pane.is_visible().await.map(Some)
}

/// What this process's window shows. Only tmux can tell.
pub async fn own_screen() -> Option<String> {
    tmux::pane::Pane::of_this_process()?.run("capture-pane", &["-p", "-J"]).await.ok()
}

impl Layers {
    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = (self.from_plugins)().iter().map(|layer| layer.name().to_owned()).collect();
        names.sort();
        names.dedup();
        [vec![TMUX.into()], names, vec![HEADLESS.into()]].concat()
    }

    pub fn named(&self, name: &str) -> Result<Rc<dyn Layer>> {
        match name {
            TMUX => Ok(Rc::new(Tmux)),
            HEADLESS => Ok(Rc::new(Headless(self.paths.clone()))),
            _ => (self.from_plugins)().into_iter().find(|layer| layer.name() == name).ok_or_else(|| {
                let names = [self.names(), vec![AUTO.into()]].concat();
                let hint = text::did_you_mean(name, names.iter().map(String::as_str));
                Error::usage(format!("there is no window layer `{}`", text::one_line(name)))
                    .hint(hint.unwrap_or_else(|| format!("The layers are: {}.", names.join(", "))))
            }),
        }
    }

    pub fn of(&self, terminal: &Terminal) -> Result<Rc<dyn Layer>> {
        self.named(terminal.layer().ok_or_else(|| {
            Error::failed("no window layer knows that terminal").hint("`pix doctor` lists the layers.")
        })?)
    }

    /// Like `of`, but refuses a window that is known to be gone, since its id may be another's by now.
    pub fn to_act_on(&self, terminal: &Terminal) -> Result<Rc<dyn Layer>> {
        match terminal.keeper() {
            Some(keeper) if !keeper.is_running() && terminal.layer() != Some(HEADLESS) => {
                Err(Error::failed("that window is gone"))
            }
            _ => self.of(terminal),
        }
    }

    /// This process's window.
    pub fn here(&self) -> Terminal {
        let known = built_in_terminal();
        if matches!(known.layer(), Some(TMUX | HEADLESS)) {
            return known;
        }
        let mut candidates = (self.from_plugins)();
        candidates.retain(|layer| known.layer().is_none_or(|opened_in| opened_in == layer.name()));
        candidates.sort_by_key(|layer| !layer.is_multiplexer());
        let detected = candidates.iter().find_map(|layer| Some(layer.detect()?.with("layer", layer.name())));
        detected.unwrap_or_default().and(known)
    }

    /// The layer for a new window. `warn` hears of it if `auto` has to do without the caller's.
    pub async fn choose(&self, wanted: Option<&str>, warn: &dyn Fn(&str)) -> Result<Rc<dyn Layer>> {
        let name = wanted.or(self.configured.as_deref());
        let name = name.unwrap_or_else(|| if tmux::program().is_ok() { TMUX } else { AUTO });
        if name != AUTO {
            return self.ready(name).await.map_err(|error| {
                match wanted.is_none() && self.configured.is_some() {
                    true => error.and_hint("`[window] layer` in config.toml asks for it."),
                    false => error,
                }
            });
        }
        match self.ready(self.here().layer().unwrap_or(HEADLESS)).await {
            Ok(layer) => Ok(layer),
            Err(obstacle) => {
                warn(&format!("{obstacle}, so the session starts without a terminal"));
                self.named(HEADLESS)
            }
        }
    }

    /// The layer for a split, which is always beside the caller.
    pub async fn choose_for_split(&self, wanted: Option<&str>) -> Result<Rc<dyn Layer>> {
        let here = self.here();
        match (here.layer().filter(|own| *own != HEADLESS), wanted.filter(|wanted| *wanted != AUTO)) {
            (None, _) => Err(Error::failed(
                "a split opens beside the caller, which is in no window that pix can split",
            )
            .hint("Run it in a pane of tmux, kitty or zellij, or leave the split out.")),
            (Some(own), Some(wanted)) if own != wanted => Err(Error::usage(format!(
                "a split opens beside the caller, which is in {own} and not in {}",
                text::one_line(wanted)
            ))),
            (Some(own), _) => self.ready(own).await,
        }
    }

    async fn ready(&self, name: &str) -> Result<Rc<dyn Layer>> {
        let layer = self.named(name)?;
        layer.check().await.map(|()| layer)
    }

    /// A window's id may be another window's by now. So once its keeper has ended, the layer is not asked.
    pub async fn state(&self, terminal: &Terminal) -> Result<State> {
        let told = match (terminal.keeper(), self.of(terminal)) {
            (Some(keeper), _) if !keeper.is_running() => return Ok(State::Gone),
            (Some(_), Err(_)) => None,
            (_, layer) => layer?.state(terminal).await?,
        };
        told.or(terminal.keeper().map(|_| State::Open)).ok_or_else(|| {
            super::layer::cannot(terminal.layer().unwrap_or_default(), "tell whether that window is open")
        })
    }

    /// Returns whether it was still there.
    pub async fn close(&self, terminal: &Terminal) -> Result<bool> {
        if terminal.marker().is_none() {
            return Err(Error::failed("pix only closes the windows that it opened"));
        }
        let Some(keeper) = terminal.keeper() else {
            let is_there = matches!(self.state(terminal).await?, State::Open | State::Dead);
            return if is_there {
                self.of(terminal)?.close(terminal).await.map(|()| true)
            } else {
                Ok(false)
            };
        };
        if !keeper.is_running() {
            return Ok(false);
        }
        // Ending its program closes the window in most terminals, so a layer that fails here does no harm.
        if let Ok(layer) = self.of(terminal) {
            let _ = layer.close(terminal).await;
        }
        keeper.signal(Signal::HUP);
        Ok(true)
    }
}
