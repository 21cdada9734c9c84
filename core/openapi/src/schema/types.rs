//! The types of JSON values, and sets of them.

use std::fmt;

use testpion_format::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    Object,
    Array,
    String,
    /// Whole numbers included.
    Number,
    Integer,
    Boolean,
    Null,
}

/// The types that a schema allows. A set with `Number` has `Integer` too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Types(u8);

impl Type {
    pub const ALL: [Self; 7] =
        [Self::Object, Self::Array, Self::String, Self::Number, Self::Integer, Self::Boolean, Self::Null];

    /// In any letter case.
    pub fn parse(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|own| own.as_str().eq_ignore_ascii_case(name))
    }

    /// The narrowest type of a value: `5.0` is an integer.
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Object(_) => Self::Object,
            Value::Array(_) => Self::Array,
            Value::String(_) => Self::String,
            Value::Number(number) => {
                let has_only_digits = !number.as_str().contains(['.', 'e', 'E']);
                if has_only_digits || number.as_f64().is_some_and(|number| number.fract() == 0.0) {
                    Self::Integer
                } else {
                    Self::Number
                }
            }
            Value::Bool(_) => Self::Boolean,
            Value::Null => Self::Null,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Object => "object",
            Self::Array => "array",
            Self::String => "string",
            Self::Number => "number",
            Self::Integer => "integer",
            Self::Boolean => "boolean",
            Self::Null => "null",
        }
    }
}

impl Types {
    pub const ANY: Self = Self(0b111_1111);
    pub const NONE: Self = Self(0);

    pub fn with(self, one: Type) -> Self {
        let whole = if one == Type::Number { 1 << Type::Integer as u8 } else { 0 };
        Self(self.0 | (1 << one as u8) | whole)
    }

    pub fn without_null(self) -> Self {
        Self(self.0 & !(1 << Type::Null as u8))
    }

    pub fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn contains(self, one: Type) -> bool {
        self.0 & (1 << one as u8) != 0
    }

    pub fn is_subset(self, other: Self) -> bool {
        self.intersection(other) == self
    }

    /// `Integer` is left out beside `Number`.
    pub fn iter(self) -> impl Iterator<Item = Type> {
        let is_implied = move |one: Type| one == Type::Integer && self.contains(Type::Number);
        Type::ALL.into_iter().filter(move |one| self.contains(*one) && !is_implied(*one))
    }
}

impl Default for Types {
    fn default() -> Self {
        Self::ANY
    }
}

impl From<Type> for Types {
    fn from(one: Type) -> Self {
        Self::NONE.with(one)
    }
}

impl fmt::Display for Types {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::ANY => out.write_str("anything"),
            Self::NONE => out.write_str("nothing"),
            _ => out.write_str(&self.iter().map(Type::as_str).collect::<Vec<_>>().join(" or ")),
        }
    }
}
