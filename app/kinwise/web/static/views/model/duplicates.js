export const Duplicates = () => null;
