"""Where frames come from: pictures, video files, cameras and streams."""
