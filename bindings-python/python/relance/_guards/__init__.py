"""What calls share: the budget, the breaker and the bulkhead."""
