export const Outliers = () => null;
