//! `pix.screen`

use std::cell::RefCell;
use std::rc::Rc;

use mlua::MultiValue;
use tokio::sync::Mutex;

use super::area::Area;
use super::call::Call;
use crate::base::error::{Error, Result};
use crate::ui::line_editor::{Edit, LineEditor};
use crate::ui::screen::{Input, Inputs, Screen};

#[derive(Clone)]
struct Open {
    screen: Rc<RefCell<Option<Screen>>>,
    inputs: Rc<Mutex<Inputs>>,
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
        opened(&call)?
            .screen
            .borrow_mut()
            .as_mut()
            .map_or(Ok((0, 0, 0)), |screen| screen.show(call.get(0, "view")?))
    })?;
    area.waiting("pix.screen.input", input)?;
    area.waiting("pix.screen.read", |call| async move {
        Ok(match opened(&call)?.inputs.lock().await.next().await {
            Some(Input::Key(key)) => (Some(key), None),
            Some(Input::Text(text)) => (Some("text".into()), Some(text)),
            Some(Input::Paste(text)) => (Some("paste".into()), Some(text)),
            None => (None, None),
        })
    })
}

async fn input(call: Call) -> Result<Option<String>> {
    struct Editing(Open);
    impl Drop for Editing {
        fn drop(&mut self) {
            self.0.screen.borrow_mut().iter_mut().for_each(|screen| screen.editor = None);
        }
    }
    let (label, text) = (call.get::<String>(0, "label")?, call.get::<Option<String>>(1, "text")?);
    let on_change = (!call.raw(2).is_nil()).then(|| call.function(2, "on_change")).transpose()?;
    let Editing(open) = &Editing(opened(&call)?);
    open.screen
        .borrow_mut()
        .iter_mut()
        .for_each(|screen| screen.editor = Some(LineEditor::new(&label, &text.clone().unwrap_or_default())));
    let mut inputs = open.inputs.lock().await;
    loop {
        open.screen.borrow_mut().as_mut().map(Screen::redraw).transpose()?;
        let Some(event) = inputs.next_event().await else { return Ok(None) };
        let edited = open
            .screen
            .borrow_mut()
            .as_mut()
            .and_then(|screen| screen.editor.as_mut())
            .map(|editor| (editor.handle(&event), editor.text().to_owned()));
        match (edited, &on_change) {
            (Some((Edit::GoesOn, text)), Some(listener)) => drop(call.scope.call(listener, text).await?),
            (Some((Edit::GoesOn, _)), None) => {}
            (Some((Edit::Accepted, text)), _) => return Ok(Some(text)),
            (Some((Edit::CancelledBefore(key), _)), _) => {
                inputs.put_back(key);
                return Ok(None);
            }
            (Some((Edit::Cancelled, _)) | None, _) => return Ok(None),
        }
    }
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
