export const TrainPage = () => null;
