export const retry = (operation) => operation();
