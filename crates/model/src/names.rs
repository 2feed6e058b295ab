//! The words of a name, and the ways in which languages and libraries respell it.

/// In lower case: `send` and `mail`, for `sendMail` or `SEND_MAIL`.
pub fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut last) = (String::new(), ' ');
    for letter in name.chars() {
        spaced.extend((letter.is_uppercase() && last.is_lowercase()).then_some(' '));
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
        last = letter;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// Without case and punctuation, so that `unit_price`, `UnitPrice` and `unit-price` are equal.
pub fn squeezed(name: &str) -> String {
    name.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub fn capitalised(name: &str) -> String {
    name.chars().take(1).flat_map(char::to_uppercase).chain(name.chars().skip(1)).collect()
}

pub fn uncapitalised(name: &str) -> String {
    name.chars().take(1).flat_map(char::to_lowercase).chain(name.chars().skip(1)).collect()
}

/// `AllPosts`, for `all_posts` or `allPosts`.
pub fn pascal_case(name: &str) -> String {
    name.split('_').map(capitalised).collect()
}

/// `allPosts`, for `all_posts` or `AllPosts`.
pub fn camel_case(name: &str) -> String {
    uncapitalised(&pascal_case(name))
}

/// `api_key_id`, for `APIKeyID`.
pub fn snake_case(name: &str) -> String {
    let (letters, mut snake): (Vec<_>, _) = (name.chars().collect(), String::new());
    for (place, letter) in letters.iter().enumerate() {
        let before = place.checked_sub(1).map(|at| letters[at]);
        let starts_word = before.is_some_and(|before| {
            before.is_lowercase()
                || before.is_numeric()
                || before.is_uppercase() && letters.get(place + 1).is_some_and(|it| it.is_lowercase())
        });
        snake.extend((letter.is_uppercase() && starts_word).then_some('_'));
        snake.extend(letter.to_lowercase());
    }
    snake
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_respelled_by_its_words() {
        assert_eq!([words("sendMail"), words("SEND_MAIL")], [["send", "mail"]; 2]);
        assert_eq!([camel_case("all_posts"), camel_case("AllPosts")], ["allPosts"; 2]);
        assert_eq!([snake_case("APIKeyID"), pascal_case("über_alles")], ["api_key_id", "ÜberAlles"]);
        assert_eq!([capitalised(""), squeezed("Unit-Price")], ["", "unitprice"]);
    }
}
