//! `pix.screen`

use std::cell::RefCell;
use std::rc::Rc;

use mlua::MultiValue;
use tokio::sync::{Mutex, mpsc};

use super::area::Area;
use super::call::Call;
use crate::base::error::{Error, Result};
use crate::ui::screen::{Input, Screen};

#[derive(Clone)]
struct Open {
    screen: Rc<RefCell<Option<Screen>>>,
    inputs: Rc<Mutex<mpsc::UnboundedReceiver<Input>>>,
}

/// Gives the terminal back, whichever tasks still hold the screen.
struct Closing(Open);

impl Drop for Closing {
    fn drop(&mut self) {
        self.0.screen.take();
    }
}

pub fn register(pix: &Area) -> Result<()> {
    let area = pix.area("pix.screen")?;
    area.waiting("pix.screen.open", open)?;
    area.function("pix.screen.draw", |call| {
        opened(&call)?.screen.borrow_mut().as_mut().map_or(Ok(0), |screen| screen.draw(&call.get(0, "view")?))
    })?;
    area.waiting("pix.screen.read", |call| async move {
        Ok(match opened(&call)?.inputs.lock().await.recv().await {
            Some(Input::Key(key)) => (Some(key), None),
            Some(Input::Text(text)) => (Some("text".into()), Some(text)),
            Some(Input::Paste(text)) => (Some("paste".into()), Some(text)),
            None => (None, None),
        })
    })
}

fn opened(call: &Call) -> Result<Open> {
    call.lua.app_data_ref::<Open>().map(|open| open.clone()).ok_or_else(|| Error::failed("no screen is open"))
}

async fn open(call: Call) -> Result<MultiValue> {
    let function = call.function(0, "fn")?;
    if call.scope.runtime.surface.is_host() {
        return Err(Error::usage("this runs in a shell, since Pi has the terminal"));
    }
    let (screen, inputs) = Screen::open()?;
    let open =
        Closing(Open { screen: Rc::new(RefCell::new(Some(screen))), inputs: Rc::new(Mutex::new(inputs)) });
    call.lua.set_app_data(open.0.clone());
    call.scope.call(&function, ()).await
}
