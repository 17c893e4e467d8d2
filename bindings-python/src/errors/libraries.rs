//! The tables of `relance._errors.libraries`, and how an error is looked up in them.

use std::collections::HashMap;
use std::sync::OnceLock;

use pyo3::exceptions::{PyException, PyRuntimeError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyString;
use relance::machine::{Class, Facts};

use super::attributes::{Object, quietly};
use super::report::{Report, named};

/// One error that is raised again and again collects frames without end.
const LONGEST_TRACEBACK: usize = 256;

type Names<T> = HashMap<String, HashMap<String, T>>;

pub struct Known {
    pub class: Class,
    pub reader: Option<Py<PyAny>>,
    pub is_builtin: bool,
}

pub struct Libraries {
    /// By package, then by class.
    classes: Names<Known>,
    /// By function, then by package.
    frames: Names<Py<PyAny>>,
}

static LIBRARIES: OnceLock<Libraries> = OnceLock::new();

/// A package, the names of some of its classes, what they say, and a function that reads more.
type ClassRow = (String, String, String, Option<Py<PyAny>>);
/// A package, the names of some of its functions, and a function that reads their frames.
type FrameRow = (String, String, Py<PyAny>);

#[pyfunction]
pub fn learn(py: Python<'_>, classes: Vec<ClassRow>, frames: Vec<FrameRow>) -> PyResult<()> {
    let mut libraries = Libraries { classes: Names::new(), frames: Names::new() };
    for (package, names, class, reader) in classes {
        let (class, is_builtin) = (named(&Class::ALL, &class)?, package == "builtins");
        let known =
            || Known { class, reader: reader.as_ref().map(|it| it.clone_ref(py)), is_builtin };
        let rows = names.split_whitespace().map(|name| (name.to_owned(), known()));
        libraries.classes.entry(package).or_default().extend(rows);
    }
    for (package, functions, reader) in frames {
        for function in functions.split_whitespace() {
            let packages = libraries.frames.entry(function.to_owned()).or_default();
            packages.insert(package.clone(), reader.clone_ref(py));
        }
    }
    LIBRARIES.get_or_init(|| libraries);
    Ok(())
}

impl Libraries {
    pub fn get() -> PyResult<&'static Self> {
        LIBRARIES.get().ok_or_else(|| PyRuntimeError::new_err("relance has not finished loading"))
    }

    /// The nearest class of `error` that is listed.
    pub fn class_of(&self, error: &Object<'_>) -> PyResult<Option<&Known>> {
        let py = error.py();
        let root = py.get_type::<PyException>();
        for base in error.get_type().mro().into_iter().take_while(|base| !base.is(&root)) {
            let module = base.getattr(intern!(py, "__module__"))?;
            let Some(classes) = self.classes.get(package(&module)?) else { continue };
            if let Some(known) =
                classes.get(base.getattr(intern!(py, "__name__"))?.extract::<&str>()?)
            {
                return Ok(Some(known));
            }
        }
        Ok(None)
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
            if let Some(packages) = self.frames.get(function.extract::<&str>()?) {
                quietly(py, read_frame(packages, &frame, error, facts))?;
            }
            entry = entry.getattr(intern!(py, "tb_next"))?;
        }
        Ok(())
    }
}

fn read_frame(
    readers: &HashMap<String, Py<PyAny>>,
    frame: &Object<'_>,
    error: &Object<'_>,
    facts: &mut Facts,
) -> PyResult<()> {
    let py = frame.py();
    let module = frame.getattr(intern!(py, "f_globals"))?.get_item(intern!(py, "__name__"))?;
    let Some(reader) = readers.get(package(&module)?) else { return Ok(()) };
    let variables = frame.getattr(intern!(py, "f_locals"))?;
    Report::lend(py, facts, |report| reader.call1(py, (error, report, variables)))
}

fn package<'a>(module: &'a Object<'_>) -> PyResult<&'a str> {
    let module = module.cast::<PyString>()?.to_str()?;
    Ok(module.split_once('.').map_or(module, |(package, _)| package))
}
