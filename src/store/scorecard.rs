//! What each agent's findings came to, by repository.
