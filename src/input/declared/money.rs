//! Amounts as people type them.

/// Reads `500`, `1,500.50`, `500 usd`, `USD 500` or `€500` as an amount and the currency, if one is named.
pub fn parse(text: &str) -> Result<(f64, Option<String>), &'static str> {
    const NO_AMOUNT: &str = "is not an amount, such as 500 or 499.99";
    let start = text.find(|letter: char| letter.is_ascii_digit()).ok_or(NO_AMOUNT)?;
    let end = text.rfind(|letter: char| letter.is_ascii_digit()).ok_or(NO_AMOUNT)? + 1;
    let named = match (text[..start].trim(), text[end..].trim()) {
        ("", "") => None,
        (name, "") | ("" | "$", name) => Some(currency(name).ok_or(NO_AMOUNT)?),
        _ => return Err(NO_AMOUNT),
    };
    let (whole, fraction) = text[start..end].split_once('.').unwrap_or((&text[start..end], "0"));
    let groups: Vec<&str> = whole.split([',', '_', '\'', ' ', '\u{a0}', '\u{202f}']).collect();
    if fraction.len() == 3 || groups[1..].iter().any(|group| group.len() != 3) {
        return Err("can be read in two ways; write it as a number with no quotes, such as 1500.50");
    }
    let digits = format!("{}.{fraction}", groups.concat());
    if !digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
        return Err(NO_AMOUNT);
    }
    digits.parse().ok().filter(|amount: &f64| amount.is_finite()).map(|amount| (amount, named)).ok_or(NO_AMOUNT)
}

/// The code of a currency, from its code in any case or from its sign.
pub fn currency(name: &str) -> Option<String> {
    match name.trim().to_ascii_uppercase().as_str() {
        "$" | "US$" => Some("USD".into()),
        "€" => Some("EUR".into()),
        "£" => Some("GBP".into()),
        // A limit in cents, read as whole units, would be a hundred times too generous.
        "CENT" | "CENTS" | "PENCE" => None,
        code if (3..=5).contains(&code.len()) && code.bytes().all(|byte| byte.is_ascii_uppercase()) => {
            Some(code.into())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn reads_the_usual_spellings() {
        for (text, amount, currency) in [
            ("500", 500.0, None),
            (" 499.99 ", 499.99, None),
            ("1,500.5", 1500.5, None),
            ("50 000 eur", 50000.0, Some("EUR")),
            ("USD 500", 500.0, Some("USD")),
            ("$500", 500.0, Some("USD")),
            ("$500 CAD", 500.0, Some("CAD")),
        ] {
            assert_eq!(parse(text), Ok((amount, currency.map(String::from))), "{text}");
        }
    }

    #[test]
    fn refuses_to_guess() {
        for text in ["", "lots", "1.500", "500,50", "-500", ".5", "5k", "1e9", "1.2.3", "500 cents", "100-200"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
