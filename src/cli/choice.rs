//! Flags whose values are the variants of an enum from a crate that does not know clap.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use strum::{EnumMessage, VariantArray};

/// Takes a variant by its name, and lists each with its doc comment in the help.
pub fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: Copy + Send + Sync + EnumMessage + VariantArray + Into<&'static str>,
{
    let name = |variant: &T| -> &'static str { (*variant).into() };
    let values = T::VARIANTS.iter().map(|variant| {
        let value = PossibleValue::new(name(variant));
        match variant.get_documentation() {
            Some(help) => value.help(help.trim().trim_end_matches('.').replace('\n', " ")),
            None => value,
        }
    });
    PossibleValuesParser::new(values).map(move |given| {
        let is_given = |variant: &&T| name(variant).eq_ignore_ascii_case(&given);
        *T::VARIANTS.iter().find(is_given).expect("clap checked the name")
    })
}
