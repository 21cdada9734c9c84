//! The clinic's data: patients, appointments and the price list.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Number;

use crate::problem::Problem;
use crate::state::now;

/// Keeps a long run that never cleans up from filling the memory.
const MAX_RECORDS: usize = 100_000;
const SAMPLE_TIME: &str = "2026-01-05T09:00:00.000Z";

/// A kind of record that clients can create, read, change and delete.
pub(crate) trait Resource: Clone + Serialize + DeserializeOwned + Send + 'static {
    const NAME: &str;
    const PATH: &str;
    fn table(clinic: &mut Clinic) -> &mut Table<Self>;
    /// `id` is the record being replaced, if any.
    fn validate(&self, id: Option<u64>, clinic: &Clinic) -> Result<(), Problem>;
    fn matches(&self, filter: &Filter) -> bool;
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Filter {
    name: Option<String>,
    species: Option<Species>,
    patient_id: Option<u64>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Stored<T> {
    pub id: u64,
    #[serde(flatten)]
    pub fields: T,
    created_at: String,
}

pub(crate) struct Table<T> {
    pub rows: BTreeMap<u64, Stored<T>>,
    last_id: u64,
}

impl<T> Table<T> {
    fn of(samples: impl IntoIterator<Item = T>) -> Self {
        let stored = |(id, fields)| (id, Stored { id, fields, created_at: SAMPLE_TIME.into() });
        let rows: BTreeMap<_, _> = (1..).zip(samples).map(stored).collect();
        Self { last_id: rows.len() as u64, rows }
    }

    pub fn insert(&mut self, fields: T) -> Result<&Stored<T>, Problem> {
        if self.rows.len() >= MAX_RECORDS {
            let message = format!("The demo holds at most {MAX_RECORDS} records of a kind");
            return Err(Problem::new(StatusCode::INSUFFICIENT_STORAGE, "full", message));
        }
        self.last_id += 1;
        let id = self.last_id;
        Ok(self.rows.entry(id).or_insert(Stored { id, fields, created_at: now() }))
    }
}

pub(crate) struct Clinic {
    pub patients: Table<Patient>,
    pub appointments: Table<Appointment>,
}

impl Default for Clinic {
    fn default() -> Self {
        let patient = |name: &str, species, weight: f64, microchip: &str| Patient {
            name: name.into(),
            species,
            weight_kg: Number::from_f64(weight),
            microchip: Some(microchip.into()),
            owner_email: Some(format!("owner-of-{}@example.test", name.to_lowercase())),
        };
        Self {
            patients: Table::of([
                patient("Biscuit", Species::Dog, 12.4, "chip-0001"),
                patient("Mochi", Species::Cat, 4.1, "chip-0002"),
            ]),
            appointments: Table::of([Appointment {
                patient_id: 1,
                date: jiff::civil::date(2030, 3, 14),
                reason: "Yearly check-up".into(),
                status: Progress::Booked,
            }]),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Species {
    Dog,
    Cat,
    Rabbit,
    Bird,
    Tortoise,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Patient {
    pub name: String,
    pub species: Species,
    #[serde(skip_serializing_if = "Option::is_none")]
    weight_kg: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    microchip: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    owner_email: Option<String>,
}

impl Resource for Patient {
    const NAME: &str = "Patient";
    const PATH: &str = "/patients";

    fn table(clinic: &mut Clinic) -> &mut Table<Self> {
        &mut clinic.patients
    }

    fn validate(&self, id: Option<u64>, clinic: &Clinic) -> Result<(), Problem> {
        if !(1..=80).contains(&self.name.trim().chars().count()) {
            return Err(Problem::invalid("name must have 1 to 80 characters"));
        }
        if self.weight_kg.as_ref().and_then(Number::as_f64).is_some_and(|weight| weight <= 0.0) {
            return Err(Problem::invalid("weightKg must be above 0"));
        }
        if self.owner_email.as_ref().is_some_and(|address| !address.contains('@')) {
            return Err(Problem::invalid("ownerEmail must be an email address"));
        }
        let has_same_chip = |row: &Stored<Self>| Some(row.id) != id && row.fields.microchip == self.microchip;
        if self.microchip.is_some() && clinic.patients.rows.values().any(has_same_chip) {
            return Err(Problem::new(
                StatusCode::CONFLICT,
                "conflict",
                "A patient with this microchip already exists",
            ));
        }
        Ok(())
    }

    fn matches(&self, filter: &Filter) -> bool {
        filter.species.is_none_or(|species| species == self.species)
            && filter.name.as_ref().is_none_or(|name| *name == self.name)
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Progress {
    #[default]
    Booked,
    Completed,
    Cancelled,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Appointment {
    patient_id: u64,
    date: jiff::civil::Date,
    reason: String,
    #[serde(default)]
    status: Progress,
}

impl Resource for Appointment {
    const NAME: &str = "Appointment";
    const PATH: &str = "/appointments";

    fn table(clinic: &mut Clinic) -> &mut Table<Self> {
        &mut clinic.appointments
    }

    fn validate(&self, _id: Option<u64>, clinic: &Clinic) -> Result<(), Problem> {
        if clinic.patients.rows.contains_key(&self.patient_id) {
            Ok(())
        } else {
            Err(Problem::invalid(format!("Patient {} does not exist", self.patient_id)))
        }
    }

    fn matches(&self, filter: &Filter) -> bool {
        filter.patient_id.is_none_or(|id| id == self.patient_id)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Treatment {
    pub code: &'static str,
    name: &'static str,
    price_cents: u32,
    minutes: u32,
}

const fn treatment(code: &'static str, name: &'static str, price_cents: u32, minutes: u32) -> Treatment {
    Treatment { code, name, price_cents, minutes }
}

pub(crate) static TREATMENTS: [Treatment; 7] = [
    treatment("check-up", "Check-up", 4500, 20),
    treatment("vaccination", "Vaccination", 3250, 10),
    treatment("microchip", "Microchip", 2500, 10),
    treatment("dental", "Dental cleaning", 18000, 60),
    treatment("x-ray", "X-ray", 9500, 30),
    treatment("blood-test", "Blood test", 6075, 15),
    treatment("claw-trim", "Claw trim", 1200, 5),
];
