from .dataset import Dataset as Dataset
from .dataset import Landmarks as Landmarks
from .dataset import Photo as Photo
