"""Why an answer is what it is: odds and steps, what to observe next, sensitivity, independence."""
