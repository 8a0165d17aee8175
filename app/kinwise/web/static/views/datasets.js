export const DatasetsPage = () => null;
