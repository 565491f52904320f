//! The computations, which every side of the comparison runs from this one source.

pub fn sieve(limit: u32) -> u32 {
    let limit = limit as usize;
    let mut composite = vec![false; limit + 1];
    for factor in 2..=limit.isqrt() {
        if !composite[factor] {
            (factor * factor..=limit).step_by(factor).for_each(|multiple| composite[multiple] = true);
        }
    }
    composite.iter().skip(2).filter(|composite| !**composite).count() as u32
}

pub fn reprint_json(text: &str) -> String {
    text.parse::<serde_json::Value>().unwrap_or_default().to_string()
}

pub fn count_vowels(text: &str) -> u32 {
    text.chars().filter(|c| "aeiouAEIOU".contains(*c)).count() as u32
}
