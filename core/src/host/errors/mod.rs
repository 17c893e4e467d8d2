//! Reads the facts off the errors of the standard library and of other crates.

#[cfg(feature = "std")]
mod io;
#[cfg(feature = "std")]
mod reader;
#[cfg(feature = "reqwest")]
mod reqwest;
#[cfg(feature = "sqlx")]
mod sqlx;
#[cfg(feature = "tonic")]
mod tonic;
#[cfg(feature = "std")]
mod words;

use core::error::Error;

use crate::machine::Facts;

/// Sees a value as an [`Error`], if it can.
pub type View<E> = fn(&E) -> Option<&(dyn Error + 'static)>;

/// The view of a type with no bounds. Rust cannot ask whether it is an [`Error`], only whether it
/// is one of a list.
#[cfg_attr(not(feature = "std"), expect(unused_variables))]
pub(crate) fn well_known<E: 'static>(error: &E) -> Option<&(dyn Error + 'static)> {
    #[cfg(feature = "std")]
    {
        use std::boxed::Box;

        let error: &dyn core::any::Any = error;
        if let Some(error) = error.downcast_ref::<std::io::Error>() {
            return Some(error);
        }
        if let Some(error) = error.downcast_ref::<Box<dyn Error + Send + Sync>>() {
            return Some(&**error);
        }
        if let Some(error) = error.downcast_ref::<Box<dyn Error>>() {
            return Some(&**error);
        }
        #[cfg(feature = "anyhow")]
        if let Some(error) = error.downcast_ref::<anyhow::Error>() {
            return Some(&**error);
        }
        #[cfg(feature = "reqwest")]
        if let Some(error) = error.downcast_ref::<::reqwest::Error>() {
            return Some(error);
        }
        #[cfg(feature = "reqwest")]
        if let Some(error) = error.downcast_ref::<reqwest_middleware::Error>() {
            return Some(error);
        }
        #[cfg(feature = "sqlx")]
        if let Some(error) = error.downcast_ref::<::sqlx::Error>() {
            return Some(error);
        }
        #[cfg(feature = "tonic")]
        if let Some(error) = error.downcast_ref::<::tonic::Status>() {
            return Some(error);
        }
    }
    None
}

/// Reports `error` and each of its causes.
#[cfg_attr(not(feature = "std"), expect(unused_variables))]
pub(crate) fn report(error: &(dyn Error + 'static), facts: &mut Facts) {
    #[cfg(feature = "std")]
    reader::read(error, facts);
}
