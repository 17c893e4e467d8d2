//! The tables of `relance._errors.libraries`, and how an error is looked up in them.

use std::sync::OnceLock;

use pyo3::exceptions::{PyException, PyRuntimeError};
use pyo3::panic::PanicException;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple, PyType};
use relance::machine::{Class, Facts};

use super::attributes::{Object, quietly};
use super::report::{Report, named};
use crate::once::intern;

/// One error that is raised again and again collects frames without end.
const LONGEST_TRACEBACK: usize = 256;

/// What a class says, and a function that reads more.
#[pyclass(frozen)]
pub struct Known {
    pub class: Class,
    pub reader: Option<Py<PyAny>>,
    pub is_builtin: bool,
}

pub struct Libraries {
    /// This and `frames` are dicts by name, of dicts by package. Python has hashed those names already.
    classes: Py<PyDict>,
    frames: Py<PyDict>,
    /// Every built-in exception class, by the class itself, since its name is made anew each time.
    builtins: Py<PyDict>,
}

static LIBRARIES: OnceLock<Libraries> = OnceLock::new();

/// A package, the names of some of its classes, what they say, and a function that reads more.
type ClassRow = (String, String, String, Option<Py<PyAny>>);
/// A package, the names of some of its functions, and a function that reads their frames.
type FrameRow = (String, String, Py<PyAny>);

#[pyfunction]
pub fn learn(py: Python<'_>, classes: Vec<ClassRow>, frames: Vec<FrameRow>) -> PyResult<()> {
    let table = || PyDict::new(py).unbind();
    let libraries = Libraries { classes: table(), frames: table(), builtins: table() };
    for (package, names, class, reader) in classes {
        let (class, is_builtin) = (named(&Class::ALL, &class)?, package == "builtins");
        let known = Bound::new(py, Known { class, reader, is_builtin })?;
        list(libraries.classes.bind(py), &package, &names, known.as_any())?;
    }
    for (package, functions, reader) in frames {
        list(libraries.frames.bind(py), &package, &functions, reader.bind(py))?;
    }
    for class in py.import("builtins")?.dict().values() {
        if class
            .cast::<PyType>()
            .is_ok_and(|class| class.is_subclass_of::<PyException>().is_ok_and(|is| is))
        {
            let known = libraries.class_named(&class)?;
            libraries.builtins.bind(py).set_item(class, known)?;
        }
    }
    LIBRARIES.get_or_init(|| libraries);
    // PyO3 would make this on meeting its first exception, under a lock that a fork can inherit.
    py.get_type::<PanicException>();
    Ok(())
}

fn list(table: &Bound<'_, PyDict>, package: &str, names: &str, entry: &Object<'_>) -> PyResult<()> {
    names.split_whitespace().try_for_each(|name| {
        let packages = table.call_method1("setdefault", (name, PyDict::new(table.py())))?;
        packages.set_item(package, entry)
    })
}

/// The entry for `name`. Most names have none, so their `module` is not asked for.
fn look_up<'py>(
    table: &Py<PyDict>,
    name: &Object<'py>,
    module: impl FnOnce() -> PyResult<Object<'py>>,
) -> PyResult<Option<Object<'py>>> {
    let Some(packages) = table.bind(name.py()).get_item(name)? else { return Ok(None) };
    let module = module()?;
    packages.cast::<PyDict>()?.get_item(module.extract::<&str>()?.split('.').next())
}

impl Libraries {
    pub fn get() -> PyResult<&'static Self> {
        LIBRARIES.get().ok_or_else(|| PyRuntimeError::new_err("relance has not finished loading"))
    }

    /// The nearest class of `error` that is listed.
    pub fn class_of<'py>(&self, error: &Object<'py>) -> PyResult<Option<Bound<'py, Known>>> {
        let py = error.py();
        let root = py.get_type::<PyException>();
        let bases = error.get_type().getattr(intern!(py, "__mro__"))?.cast_into::<PyTuple>()?;
        for base in bases.into_iter().take_while(|base| !base.is(&root)) {
            let known = match self.builtins.bind(py).get_item(&base)? {
                Some(builtin) => Some(builtin).filter(|known| !known.is_none()),
                None => self.class_named(&base)?,
            };
            if let Some(known) = known {
                return Ok(Some(known.cast_into()?));
            }
        }
        Ok(None)
    }

    fn class_named<'py>(&self, class: &Object<'py>) -> PyResult<Option<Object<'py>>> {
        let module = || class.getattr(intern!(class.py(), "__module__"));
        look_up(&self.classes, class.cast::<PyType>()?.name()?.as_any(), module)
    }

    /// Whether `error` is of a built-in class and was given no attribute, so that it has no status.
    pub fn is_bare(&self, error: &Object<'_>) -> PyResult<bool> {
        let py = error.py();
        Ok(self.builtins.bind(py).contains(error.get_type())?
            && !error.getattr(intern!(py, "__dict__"))?.is_truthy()?)
    }

    /// Many errors do not show their request or operation, but a frame of their traceback does.
    pub fn search_traceback(&self, error: &Object<'_>, facts: &mut Facts) -> PyResult<()> {
        let py = error.py();
        let mut entry = error.getattr(intern!(py, "__traceback__"))?;
        for _ in 0..LONGEST_TRACEBACK {
            if entry.is_none() {
                break;
            }
            let frame = entry.getattr(intern!(py, "tb_frame"))?;
            let function = frame.getattr(intern!(py, "f_code"))?.getattr(intern!(py, "co_name"))?;
            let module =
                || frame.getattr(intern!(py, "f_globals"))?.get_item(intern!(py, "__name__"));
            if let Some(reader) = quietly(py, look_up(&self.frames, &function, module))?.flatten() {
                let variables = frame.getattr(intern!(py, "f_locals"))?;
                Report::lend(py, facts, |report| reader.call1((error, report, variables)))?;
            }
            entry = entry.getattr(intern!(py, "tb_next"))?;
        }
        Ok(())
    }
}
