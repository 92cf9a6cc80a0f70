//! "Did you mean" hints for misspelt names.

const MOST_NAMES_LISTED: usize = 20;

/// The known name that `name` is most likely a misspelling of.
pub fn closest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    let name = name.to_lowercase();
    let allowed = (name.chars().count() / 3).clamp(1, 4);
    known
        .into_iter()
        .filter(|other| other.as_ref().len().abs_diff(name.len()) <= 4 * allowed)
        .map(|other| (strsim::osa_distance(&name, &other.as_ref().to_lowercase()), other))
        .filter(|(distance, _)| *distance <= allowed && *distance < name.chars().count())
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, other)| other)
}

/// A remedy for an unknown name: the closest known one, or else the choices.
pub fn suggest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> String {
    let known: Vec<S> = known.into_iter().collect();
    if let Some(close) = closest(name, known.iter().map(AsRef::as_ref)) {
        return format!("did you mean `{close}`?");
    }
    let listed: Vec<String> = known.iter().take(MOST_NAMES_LISTED).map(|name| format!("`{}`", name.as_ref())).collect();
    match known.len() {
        0 => "there are none to choose from".into(),
        1 => format!("the only one is {}", listed[0]),
        2..=MOST_NAMES_LISTED => format!("choose from {}", listed.join(", ")),
        all => format!("choose from {} and {} more", listed.join(", "), all - listed.len()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offers_a_near_name_or_the_choices() {
        assert_eq!(suggest("regoin", ["id", "region"]), "did you mean `region`?");
        assert_eq!(suggest("total", ["id", "region"]), "choose from `id`, `region`");
    }
}
