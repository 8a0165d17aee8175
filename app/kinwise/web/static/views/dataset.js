export const DatasetPage = () => null;
